// The files of this folder are the parts of batch.cpp. It includes them in order, once for each instruction
// set, so they have no guards and no includes.

namespace sigmaq::qmc::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
constexpr std::size_t kLanes = hn::MaxLanes(Tag());

// One number for each walker of a batch. Keep them in a LargeVector: the memory budget does not see the
// aligned blocks of a std::vector.
struct alignas(sizeof(Vector)) Real {
#if HWY_ARCH_ARM
  // NEON's vectors have a constructor that leaves them unset, even in `Real{}`.
  HWY_INLINE Real() : Real(0.0) {}
#else
  Real() = default;
#endif
  HWY_INLINE Real(Vector vector) : lanes(vector) {}
  HWY_INLINE Real(double number) : lanes(hn::Set(Tag(), number)) {}

  Vector lanes;
};

HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Real operator/(Real a, Real b) { return hn::Div(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real a) { return hn::Neg(a.lanes); }
HWY_INLINE void operator+=(Real& a, Real b) { a = a + b; }
HWY_INLINE void operator-=(Real& a, Real b) { a = a - b; }
HWY_INLINE void operator*=(Real& a, Real b) { a = a * b; }
HWY_INLINE Mask operator<(Real a, Real b) { return hn::Lt(a.lanes, b.lanes); }
HWY_INLINE Mask operator>(Real a, Real b) { return b < a; }

HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Tag(), mask); }
HWY_INLINE bool all(Mask mask) { return hn::AllTrue(Tag(), mask); }
HWY_INLINE Real choose(Mask mask, Real yes, Real no) { return hn::IfThenElse(mask, yes.lanes, no.lanes); }
HWY_INLINE Real only(Mask mask, Real a) { return hn::IfThenElseZero(mask, a.lanes); }
HWY_INLINE Real min(Real a, Real b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Real max(Real a, Real b) { return hn::Max(a.lanes, b.lanes); }
HWY_INLINE Real abs(Real a) { return hn::Abs(a.lanes); }
HWY_INLINE Real sqrt(Real a) { return hn::Sqrt(a.lanes); }
HWY_INLINE Real log(Real a) { return hn::Log(Tag(), a.lanes); }
// The limits keep products of a few results from overflow, and from the slow arithmetic of subnormal numbers.
HWY_INLINE Real exp(Real a) { return hn::Exp(Tag(), min(max(a, -200), 200).lanes); }

HWY_INLINE double lowest_lane(Real a) { return hn::GetLane(hn::MinOfLanes(Tag(), a.lanes)); }
HWY_INLINE double highest_lane(Real a) { return hn::GetLane(hn::MaxOfLanes(Tag(), a.lanes)); }
HWY_INLINE double sum_of_lanes(Real a) { return hn::GetLane(hn::SumOfLanes(Tag(), a.lanes)); }

// Lanes beyond `count` repeat the last number.
HWY_INLINE Real read_lanes(const double* numbers, std::size_t count, std::size_t stride = 1) {
  std::array<double, kLanes> lanes;
  for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = numbers[std::min(lane, count - 1) * stride];
  return hn::LoadU(Tag(), lanes.data());
}

HWY_INLINE void write_lanes(Real a, double* numbers, std::size_t count, std::size_t stride = 1) {
  std::array<double, kLanes> lanes;
  hn::StoreU(a.lanes, Tag(), lanes.data());
  for (std::size_t lane = 0; lane < count; ++lane) numbers[lane * stride] = lanes[lane];
}

HWY_INLINE Real dot(const Real* a, const Real* b, std::size_t count) {
  Real even = 0;
  Real odd = 0;
  std::size_t k = 0;
  for (; k + 2 <= count; k += 2) {
    even += a[k] * b[k];
    odd += a[k + 1] * b[k + 1];
  }
  return k < count ? even + odd + a[k] * b[k] : even + odd;
}

struct Triple {
  Real x, y, z;
};

HWY_INLINE Triple triple(const Point& point) { return {point[0], point[1], point[2]}; }
HWY_INLINE Triple operator+(const Triple& a, const Triple& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HWY_INLINE Triple operator-(const Triple& a, const Triple& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HWY_INLINE Triple operator*(Real a, const Triple& b) { return {a * b.x, a * b.y, a * b.z}; }
HWY_INLINE void operator+=(Triple& a, const Triple& b) { a = a + b; }
HWY_INLINE Real dot(const Triple& a, const Triple& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HWY_INLINE Real square(const Triple& a) { return dot(a, a); }
// Never 0, so that it may divide.
HWY_INLINE Real length(const Triple& a) { return sqrt(1e-60 + a.x * a.x + a.y * a.y + a.z * a.z); }
HWY_INLINE Triple choose(Mask mask, const Triple& yes, const Triple& no) {
  return {choose(mask, yes.x, no.x), choose(mask, yes.y, no.y), choose(mask, yes.z, no.z)};
}

// A function of one electron's position.
struct Field {
  Real value;
  Triple gradient;
  Real laplacian;
};

HWY_INLINE Field operator*(Real a, const Field& f) { return {a * f.value, a * f.gradient, a * f.laplacian}; }
HWY_INLINE void operator+=(Field& f, const Field& g) {
  f = {f.value + g.value, f.gradient + g.gradient, f.laplacian + g.laplacian};
}
HWY_INLINE Field operator*(const Field& f, const Field& g) {
  return {f.value * g.value, f.value * g.gradient + g.value * f.gradient,
          f.value * g.laplacian + g.value * f.laplacian + 2 * dot(f.gradient, g.gradient)};
}
HWY_INLINE Field choose(Mask mask, const Field& yes, const Field& no) {
  return {choose(mask, yes.value, no.value), choose(mask, yes.gradient, no.gradient),
          choose(mask, yes.laplacian, no.laplacian)};
}
HWY_INLINE Field zero_field() { return {0, {0, 0, 0}, 0}; }

// A function of the distance r from a point.
struct Radial {
  Real value;
  Real slope;  // over r
  Real laplacian;
};

HWY_INLINE Radial operator*(Real a, const Radial& f) { return {a * f.value, a * f.slope, a * f.laplacian}; }
HWY_INLINE void operator+=(Radial& f, const Radial& g) {
  f = {f.value + g.value, f.slope + g.slope, f.laplacian + g.laplacian};
}
HWY_INLINE Field field(const Radial& f, const Triple& offset) {
  return {f.value, f.slope * offset, f.laplacian};
}

}  // namespace sigmaq::qmc::HWY_NAMESPACE
