//! Bundles: runs of sixteen strands that go the same way, side by side, so that one vector tests a segment of each.
//!
//! A bundle's numbers have 16 bits, within its own box. Each **plane** holds one number of all its lanes, and a **row** holds
//! the planes of a control point. A [`Cell`] stands for one segment of every lane, and is what a BVH leads to.
//!
//! Invariant: building, traversal and shading all decode here, so they agree to the bit.

use bytemuck::{Pod, Zeroable, cast_slice};
use sheaf_kernel::motion::locate;
use sheaf_kernel::strand::Segment;
use sheaf_math::spline::{Arc3, Basis, Cubic};
use sheaf_math::{Mask, Real, Uint, Vec2, Vec3, record, select};

use crate::records::{FAN, Line, Link, Owner, read};

/// One number of each lane.
pub type Plane = [u16; FAN];

/// The greatest of those.
pub const TOP: f32 = u16::MAX as f32;

/// In [`Cell::flags`]: a row has a plane of radii after its poses. Otherwise all are alike.
pub const TAPERS: u8 = 1;
/// A row ends in the three planes of a ribbon's normal.
pub const RIBBON: u8 = 2;
/// Its runs are not whole strands, so its tail starts with two planes: how far along each starts, and ends.
pub const CUT: u8 = 4;

/// How values are kept in 16 bits.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Scale {
    /// The value of zero.
    pub least: f32,
    /// What each step adds to that.
    pub step: f32,
}

impl Scale {
    /// That of the coordinates of a unit vector.
    pub const SIGNED: Self = Self { least: -1.0, step: 1.0 / 32_767.0 };

    /// That which holds all these `values`.
    pub fn over(values: impl Iterator<Item = f32>) -> Self {
        let (least, most) =
            values.fold((f32::MAX, f32::MIN), |(least, most), it| (least.min(it), most.max(it)));
        Self { least, step: most / TOP - least / TOP }
    }

    /// The steps nearest to a `value`.
    pub fn encode(self, value: f32) -> u16 {
        (value / self.step - self.least / self.step + 0.5) as u16
    }

    /// The value of so many `steps`.
    #[inline(always)]
    pub fn decode(self, steps: f32) -> f32 {
        steps.mul_add(self.step, self.least)
    }
}

record! {
    /// The width of a pixel in a shape's space: `width`, plus `spread` times the distance from `eye`.
    pub struct Pixel<F> {
        /// The camera.
        pub eye: Vec3<F>,
        /// The angle of a pixel.
        pub spread: F,
        /// Its width at the camera.
        pub width: F,
    }
}

impl<F: Real> Pixel<F> {
    /// The links that rays meet in place of a `segment`, which is measured from `origin` and may `turn`.
    #[inline(always)]
    pub fn links(&self, segment: &Segment<F>, origin: Vec3<F>, turn: F) -> F {
        let distance = (origin - self.eye + segment.axis.term(0)).length();
        segment.links(distance.mul_add(self.spread, self.width), turn)
    }
}

impl Pixel {
    /// With no camera, only the widths of strands count.
    pub const ANY: Self = Self { eye: Vec3::new(0.0, 0.0, 0.0), spread: 0.0, width: f32::INFINITY };
}

/// The first line of a page of bundles.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Heading {
    /// As [`Leaf::owner`](crate::records::Leaf::owner).
    pub owner: Owner,
    /// What is added to the numbers of its segments.
    pub first_primitive: u32,
    /// Its page, or `NONE` if that is never moved.
    pub page: u32,
    /// What its curves are split by.
    pub pixel: Pixel,
    /// The line at which its tail starts, with a [`Slot`] for each primvar of the shape.
    pub tail: u32,
    /// The planes of primvars that a bundle has, and that each of its rows has.
    pub channels: [u32; 2],
    /// The slot of its texture coordinates, or `NONE`.
    pub uv: u32,
    /// The rest of its line.
    pub unused: u32,
}

/// Where a page keeps a primvar.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Slot {
    /// That of each channel.
    pub scales: [Scale; 3],
    /// Its first plane, among a bundle's or a row's.
    pub first: u32,
    /// Its planes: none if it is not kept.
    pub size: u16,
    /// Unless it is zero, it has a value at each control point.
    pub at_points: u16,
}

/// One segment of each run of a bundle. Planes are counted from the start of the page.
#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Cell {
    /// What its places are measured from, and in.
    pub origin: Vec3,
    /// See `origin`.
    pub step: f32,
    /// What its radii are measured in.
    pub radii: Scale,
    /// How far each lane reaches from its chord, in units of `girth`.
    pub girths: [u8; FAN],
    /// See `girths`.
    pub girth: f32,
    /// The number of its first particle. For curves, the first of two planes with the halves of each run's first number.
    pub numbers: u32,
    /// Its own line within the page.
    pub line: u16,
    /// The plane of its first row, and how many a row has.
    pub row: u16,
    /// See `row`.
    pub pitch: u16,
    /// The first of its bundle's planes in the tail, counted from the start of that.
    pub tail: u16,
    /// Which segment of its runs it is, and how many they have.
    pub segment: u8,
    /// See `segment`.
    pub segments: u8,
    /// Its lanes.
    pub count: u8,
    /// The number of its [`Basis`].
    pub basis: u8,
    /// One, unless it deforms.
    pub poses: u8,
    /// [`TAPERS`], [`RIBBON`] and [`CUT`].
    pub flags: u8,
    /// The rest of its line.
    pub unused: [u8; 2],
}

record! {
    /// The control points of one segment at one time, in steps. Those past its basis's window repeat the last.
    pub struct Window<F> {
        /// Their three coordinates, and their radii.
        numbers: [[F; 4]; 4],
        /// [`Cell::step`], and the two numbers of [`Cell::radii`].
        scales: [F; 3],
        basis: F::Uint,
    }
}

impl<F: Real> Window<F> {
    /// The segment, relative to its cell's origin.
    #[inline(always)]
    pub fn segment(&self) -> Segment<F> {
        let (mut cubics, [step, least, growth]) = (<[Cubic<F>; 4]>::zeroed(), self.scales);
        for basis in Basis::ALL {
            let is_own = self.basis.equals(basis as u32);
            if is_own.any() {
                for (cubic, numbers) in cubics.iter_mut().zip(self.numbers) {
                    *cubic = select(is_own, basis.segment(numbers), *cubic);
                }
            }
        }
        let ([x, y, z, radius], zero) = (cubics, F::zero());
        Segment {
            axis: Arc3 { axes: [x.scaled(step, zero), y.scaled(step, zero), z.scaled(step, zero)] },
            radius: radius.scaled(growth, least),
        }
    }
}

/// A cell, in its page.
#[derive(Clone, Copy)]
pub struct Bundle<'a> {
    /// The cell.
    pub cell: &'a Cell,
    /// From the start of the page on.
    page: &'a [Line],
}

/// One of the steps between poses, and how far through that a time is.
#[derive(Clone, Copy)]
pub struct Moment(usize, f32);

impl Moment {
    /// That of a `pose` itself.
    pub const fn of_pose(pose: usize) -> Self {
        Self(pose, 0.0)
    }
}

impl<'a> Bundle<'a> {
    /// That of the cell at `link`.
    #[inline(always)]
    pub fn at(lines: &'a [Line], link: Link) -> Self {
        let cell: &Cell = read(lines, link);
        Self { cell, page: &lines[link.line() - usize::from(cell.line)..] }
    }

    /// That of its page.
    #[inline(always)]
    pub fn heading(&self) -> &'a Heading {
        read(self.page, Link(0))
    }

    #[inline(always)]
    fn planes(&self) -> &'a [Plane] {
        cast_slice(self.page)
    }

    /// That of its curves.
    #[inline(always)]
    pub fn basis(&self) -> Basis {
        Basis::ALL[usize::from(self.cell.basis).min(Basis::ALL.len() - 1)]
    }

    /// The planes from those of one of its control points on.
    #[inline(always)]
    fn row(&self, number: usize) -> &'a [Plane] {
        &self.planes()[usize::from(self.cell.row) + number * usize::from(self.cell.pitch)..]
    }

    /// Where a `time` lies among its poses.
    #[inline(always)]
    pub fn moment(&self, time: f32) -> Moment {
        if self.cell.poses == 1 {
            return Moment::of_pose(0);
        }
        let (step, share) = locate(u32::from(self.cell.poses), time);
        Moment(step as usize, share)
    }

    /// The ends of the chords from this lane on, in steps from its origin.
    #[inline(always)]
    pub fn chords<F: Real>(&self, lane: usize, Moment(pose, share): Moment) -> [Vec3<F>; 2] {
        let [from, to] = self.posed_chords::<F>(lane, pose);
        if share > 0.0 {
            let [later_from, later_to] = F::outlined(
                #[inline(always)]
                || self.posed_chords::<F>(lane, pose + 1),
            );
            return [
                (later_from - from).mul_add(share.into(), from),
                (later_to - to).mul_add(share.into(), to),
            ];
        }
        [from, to]
    }

    #[inline(always)]
    fn posed_chords<F: Real>(&self, lane: usize, pose: usize) -> [Vec3<F>; 2] {
        let (basis, pitch) = (self.basis(), usize::from(self.cell.pitch));
        let (planes, first) =
            (self.planes(), usize::from(self.cell.row) + 3 * usize::from(pose as u8));
        basis.ends(
            #[inline(always)]
            |row| {
                let [x, y, z] = planes[first + row * pitch..first + row * pitch + 3]
                    .as_array()
                    .expect("there are three");
                Vec3::new(
                    F::from_int(F::Uint::widen_u16(&x[lane..])),
                    F::from_int(F::Uint::widen_u16(&y[lane..])),
                    F::from_int(F::Uint::widen_u16(&z[lane..])),
                )
            },
        )
    }

    /// The number of a lane's segment in its shape.
    #[inline(always)]
    pub fn primitive(&self, lane: usize) -> u32 {
        let Cell { numbers, segment, .. } = *self.cell;
        let own = match self.basis() {
            Basis::Point => numbers + lane as u32,
            basis => {
                let halves = &self.planes()[numbers as usize..][..2];
                (u32::from(halves[0][lane]) | u32::from(halves[1][lane]) << 16)
                    + u32::from(segment) * basis.stride() as u32
            }
        };
        self.heading().first_primitive + own
    }

    /// The lane that has that number.
    #[inline(always)]
    pub fn lane_of(&self, primitive: u32) -> usize {
        (0..usize::from(self.cell.count))
            .position(|lane| self.primitive(lane) == primitive)
            .unwrap_or(0)
    }

    /// A lane's segment of the numbers in one `plane` of some `rows`, which are `pitch` planes apart.
    #[inline(always)]
    fn cubic(
        &self,
        (rows, pitch): (&[Plane], usize),
        plane: usize,
        lane: usize,
        scale: Scale,
    ) -> Cubic {
        let (basis, mut steps) = (self.basis(), [0.0; 4]);
        for (row, steps) in steps.iter_mut().enumerate() {
            *steps = f32::from(rows[row.min(basis.window() - 1) * pitch + plane][lane % FAN]);
        }
        basis.segment(steps).scaled(scale.step, scale.least)
    }

    /// A lane's control points.
    #[inline(always)]
    pub fn window(&self, lane: usize, Moment(pose, share): Moment) -> Window {
        let Cell { step, radii, poses, flags, basis, .. } = *self.cell;
        let (mut numbers, last, lane) = ([[0.0; 4]; 4], self.basis().window() - 1, lane % FAN);
        for row in 0..4 {
            let planes = self.row(row.min(last));
            for (own, plane) in numbers.iter_mut().zip(&planes[3 * pose..][..3]) {
                own[row] = plane[lane].into();
            }
            if share > 0.0 {
                for (own, plane) in numbers.iter_mut().zip(&planes[3 * pose + 3..][..3]) {
                    own[row] = (f32::from(plane[lane]) - own[row]).mul_add(share, own[row]);
                }
            }
            if flags & TAPERS != 0 {
                numbers[3][row] = planes[3 * usize::from(poses)][lane].into();
            }
        }
        Window { numbers, scales: [step, radii.least, radii.step], basis: basis.into() }
    }

    /// A lane's segment, relative to its origin.
    #[inline(always)]
    pub fn segment(&self, lane: usize, moment: Moment) -> Segment {
        self.window(lane, moment).segment()
    }

    /// A lane's particle: its centre in the shape's space, and its radius.
    #[inline(always)]
    pub fn particle(&self, lane: usize, moment: Moment) -> (Vec3, f32) {
        let Segment { axis, radius } = self.segment(lane, moment);
        (self.cell.origin + axis.term(0), radius.terms[0])
    }

    /// A lane's normals, if it is a ribbon.
    #[inline(always)]
    pub fn normals(&self, lane: usize) -> Option<Arc3> {
        if self.cell.flags & RIBBON == 0 {
            return None;
        }
        let pitch = usize::from(self.cell.pitch);
        let rows = (self.row(0), pitch);
        Some(Arc3 {
            axes: [3, 2, 1].map(|back| self.cubic(rows, pitch - back, lane, Scale::SIGNED)),
        })
    }

    /// The links that rays meet in place of a `segment` of its own, which may have `normals`.
    #[inline(always)]
    pub fn links(&self, segment: &Segment, normals: Option<&Arc3>) -> f32 {
        let turn = normals.map_or(0.0, |normals| normals.chord().length());
        self.heading().pixel.links(segment, self.cell.origin, turn)
    }

    fn tail(&self) -> &'a [Plane] {
        cast_slice(&self.page[self.heading().tail as usize..])
    }

    /// How far along its strand the parameter `s` of a lane is, and how fast that grows.
    #[inline(always)]
    pub fn along(&self, lane: usize, s: f32) -> [f32; 2] {
        let (mut start, mut end) = (0.0, 1.0);
        if self.cell.flags & CUT != 0 {
            let ends = &self.tail()[usize::from(self.cell.tail)..][..2];
            (start, end) = (f32::from(ends[0][lane]) / TOP, f32::from(ends[1][lane]) / TOP);
        }
        let rate = (end - start) / f32::from(self.cell.segments);
        [(f32::from(self.cell.segment) + s).mul_add(rate, start), Real::max(rate, 1.0 / TOP)]
    }

    /// The primvar in a `slot` there, if it is kept.
    #[inline(never)]
    pub fn primvar(&self, slot: usize, lane: usize, s: f32) -> Option<Vec3> {
        let Slot { scales, first, size, at_points } = bytemuck::cast(*self.tail().get(slot)?);
        let [of_bundle, of_row] = self.heading().channels.map(|count| count as usize);
        let planes = &self.tail()
            [usize::from(self.cell.tail) + 2 * usize::from(self.cell.flags & CUT != 0)..];
        let mut numbers = [0.0; 3];
        for (channel, number) in numbers[..size.into()].iter_mut().enumerate() {
            let (plane, scale) = (first as usize + channel, scales[channel]);
            *number = match at_points {
                0 => scale.decode(planes[plane][lane].into()),
                _ => {
                    let row = usize::from(self.cell.segment) * self.basis().stride();
                    self.cubic((&planes[of_bundle + row * of_row..], of_row), plane, lane, scale)
                        .at(s)
                }
            };
        }
        (size > 0).then(|| sheaf_math::channels(&numbers[..size.into()]).into())
    }
}

/// The two coordinates of a unit vector, in the bits of a float that is a number.
#[inline(always)]
pub fn pack_outward<F: Real>(unit: Vec3<F>) -> F {
    let Vec2 { x, y } = sheaf_math::warp::sphere_to_square(unit);
    F::from_bits(
        x.mul_add(32_767.0, 0.5).clamp(0.0, 32_767.0).to_int() << 15
            | y.mul_add(32_767.0, 0.5).clamp(0.0, 32_767.0).to_int(),
    )
}

/// The vector again.
#[inline(always)]
pub fn unpack_outward(packed: f32) -> Vec3 {
    let bits = packed.to_bits();
    sheaf_math::warp::square_to_sphere(
        Vec2::new((bits >> 15) as f32, (bits & 32_767) as f32) * (1.0 / 32_767.0),
    )
}
