//! Vectors of three, and the symmetric matrices over them.

use std::array;
use std::ops::{Add, Mul, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector(pub [f64; 3]);

#[derive(Clone, Copy, Debug, Default)]
pub struct Matrix([Vector; 3]);

impl Vector {
    fn dot(self, other: Self) -> f64 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    fn cross(self, other: Self) -> Self {
        let ([a, b, c], [x, y, z]) = (self.0, other.0);
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    /// The same direction, with no entry further from zero than `limit`.
    pub fn at_most(self, limit: f64) -> Self {
        let largest = self.0.iter().fold(limit, |largest, entry| largest.max(entry.abs()));
        self * (limit / largest)
    }
}

impl Matrix {
    pub fn diagonal([a, b, c]: [f64; 3]) -> Self {
        Self([Vector([a, 0.0, 0.0]), Vector([0.0, b, 0.0]), Vector([0.0, 0.0, c])])
    }

    /// The outer product of a vector with itself, times `weight`.
    pub fn outer(vector: Vector, weight: f64) -> Self {
        Self(vector.0.map(|entry| vector * (entry * weight)))
    }

    pub fn on_diagonal(&self, at: usize) -> f64 {
        self.0[at].0[at]
    }

    /// The matrix must be symmetric and positive definite.
    pub fn inverse(self) -> Self {
        let [a, b, c] = self.0;
        let scale = a.dot(b.cross(c)).recip();
        Self([b.cross(c) * scale, c.cross(a) * scale, a.cross(b) * scale])
    }

    /// The Cholesky factor of a covariance, which turns independent noise into noise that has it.
    pub fn root(self) -> Self {
        let [Vector(first), Vector(second), Vector(third)] = self.0;
        let root = |variance: f64| variance.max(1e-12).sqrt();
        let a = root(first[0]);
        let b = second[0] / a;
        let c = root(second[1] - b * b);
        let d = third[0] / a;
        let e = (third[1] - d * b) / c;
        let f = root(third[2] - d * d - e * e);
        Self([Vector([a, 0.0, 0.0]), Vector([b, c, 0.0]), Vector([d, e, f])])
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(array::from_fn(|at| self.0[at] - other.0[at]))
    }
}

impl Mul<f64> for Vector {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self(self.0.map(|entry| entry * factor))
    }
}

impl Add for Matrix {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(array::from_fn(|row| self.0[row] + other.0[row]))
    }
}

impl Mul<Vector> for Matrix {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        Vector(self.0.map(|row| row.dot(vector)))
    }
}

impl Mul for Matrix {
    type Output = Self;

    fn mul(self, Self([a, b, c]): Self) -> Self {
        Self(self.0.map(|Vector([x, y, z])| a * x + b * y + c * z))
    }
}
