//! What a harness's alarms keep from counting.

use jiff::Timestamp;

use super::alarms::AlarmKind;

/// One of a harness's alarms, open or closed.
#[derive(Clone, Copy, Debug)]
pub struct RaisedAlarm {
    pub id: u32,
    pub kind: AlarmKind,
    pub resolution: Resolution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    Open,
    /// The alarm was right, and a fix closed it at this time.
    Fixed(Timestamp),
    /// The alarm was false.
    Dismissed,
}

/// The oldest open alarm that holds the harness's grades. One about outcomes does not.
pub fn alarm_holding_grades(alarms: &[RaisedAlarm]) -> Option<u32> {
    alarms
        .iter()
        .filter(|alarm| alarm.resolution == Resolution::Open && alarm.kind != AlarmKind::Outcome)
        .map(|alarm| alarm.id)
        .min()
}

/// The outcomes of the harness's sessions that ended by the returned time do not count. An alarm of
/// any kind holds them, since a reader that misses work misses its lines too.
pub fn outcomes_distrusted_until(alarms: &[RaisedAlarm]) -> Option<Timestamp> {
    let until = |alarm: &RaisedAlarm| match alarm.resolution {
        Resolution::Open => Some(Timestamp::MAX),
        Resolution::Fixed(at) => Some(at),
        Resolution::Dismissed => None,
    };
    alarms.iter().filter_map(until).max()
}

#[cfg(test)]
mod tests {
    use super::AlarmKind::{Held, Judge, Outcome};
    use super::Resolution::{Dismissed, Fixed, Open};
    use super::*;

    const EARLY: Timestamp = Timestamp::constant(100, 0);
    const LATE: Timestamp = Timestamp::constant(200, 0);

    fn numbered(alarms: &[(AlarmKind, Resolution)]) -> Vec<RaisedAlarm> {
        let alarm = |(&(kind, resolution), id)| RaisedAlarm { id, kind, resolution };
        alarms.iter().zip(1..).map(alarm).collect()
    }

    #[test]
    fn grades_are_held_by_the_oldest_open_alarm_that_is_not_about_outcomes() {
        for (alarms, holder) in [
            (&[][..], None),
            (&[(Outcome, Open)], None),
            (&[(Held, Dismissed), (Judge, Fixed(EARLY))], None),
            (&[(Outcome, Open), (Judge, Open), (Held, Open)], Some(2)),
        ] {
            assert_eq!(alarm_holding_grades(&numbered(alarms)), holder, "{alarms:?}");
        }
    }

    #[test]
    fn outcomes_are_distrusted_until_the_last_true_alarm_was_fixed() {
        for (alarms, until) in [
            (&[][..], None),
            (&[(Outcome, Dismissed)], None),
            (&[(Held, Fixed(EARLY)), (Outcome, Fixed(LATE)), (Judge, Dismissed)], Some(LATE)),
            (&[(Held, Fixed(EARLY)), (Judge, Open)], Some(Timestamp::MAX)),
        ] {
            assert_eq!(outcomes_distrusted_until(&numbered(alarms)), until, "{alarms:?}");
        }
    }
}
