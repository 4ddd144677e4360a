//! Structs of borrowed tables, which can be copied to a device that has a memory of its own.
//!
//! Invariant: such a struct is `repr(C)`, and [`view!`](crate::view) does not compile unless it names every table in it.

/// Is shown the tables of a [`View`].
pub trait Visitor {
    /// Takes one, where it lies in its struct.
    fn table<T>(&mut self, table: &&[T]);
}

/// A table, or a struct of those.
pub trait View {
    /// Shows each of its tables to a `visitor`.
    fn show(&self, visitor: &mut impl Visitor);
}

impl<T: 'static> View for &[T] {
    fn show(&self, visitor: &mut impl Visitor) {
        visitor.table(self);
    }
}

/// Implements [`View`] for a struct, given the fields that are views and, after a semicolon, those that borrow nothing.
#[macro_export]
macro_rules! view {
    ($name:ident { $($view:ident),+ $(; $($plain:ident),+)? }) => {
        impl $crate::view::View for $name<'_> {
            fn show(&self, visitor: &mut impl $crate::view::Visitor) {
                let Self { $($view,)+ $($($plain,)+)? } = self;
                $($crate::view::View::show($view, visitor);)+
                $($(let _: &dyn ::core::any::Any = $plain;)+)?
            }
        }
    };
}
