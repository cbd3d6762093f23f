namespace sigmaq::qmc::HWY_NAMESPACE {

// Beyond this exponent · r², a primitive is left out.
constexpr double kNegligibleDecay = 34;

template <int kDegree>
struct Powers {
  HWY_INLINE explicit Powers(const Triple& offset) {
    x[0] = y[0] = z[0] = 1;
    for (int k = 1; k <= kDegree; ++k) {
      x[k] = x[k - 1] * offset.x;
      y[k] = y[k - 1] * offset.y;
      z[k] = z[k - 1] * offset.z;
    }
  }
  HWY_INLINE Real operator()(int a, int b, int c) const { return x[a] * y[b] * z[c]; }

  Real x[kDegree + 1], y[kDegree + 1], z[kDegree + 1];
};

// Passes each function of a shell to sink.take(row, function).
template <int kDegree, int kFunction = 0, class Sink>
HWY_INLINE void expand_shell(const Powers<kDegree>& p, const Triple& offset, const Radial& radial,
                             std::uint32_t row, Sink& sink) {
  constexpr int a = powers_of(kDegree, kFunction)[0];
  constexpr int b = powers_of(kDegree, kFunction)[1];
  constexpr int c = kDegree - a - b;
  Radial scaled = radial;
  if constexpr (kDegree > 0) scaled.laplacian += 2 * kDegree * radial.slope;
  Field f = field(p(a, b, c) * scaled, offset);
  if constexpr (a > 0) f.gradient.x += a * radial.value * p(a - 1, b, c);
  if constexpr (b > 0) f.gradient.y += b * radial.value * p(a, b - 1, c);
  if constexpr (c > 0) f.gradient.z += c * radial.value * p(a, b, c - 1);
  if constexpr (a > 1) f.laplacian += a * (a - 1) * radial.value * p(a - 2, b, c);
  if constexpr (b > 1) f.laplacian += b * (b - 1) * radial.value * p(a, b - 2, c);
  if constexpr (c > 1) f.laplacian += c * (c - 1) * radial.value * p(a, b, c - 2);
  sink.take(row + kFunction, f);
  if constexpr (kFunction + 1 < functions_in_shell(kDegree))
    expand_shell<kDegree, kFunction + 1>(p, offset, radial, row, sink);
}

class Orbitals {
 public:
  explicit Orbitals(const OrbitalLayout& layout)
      : layout_(layout), functions_(layout.rows), rows_(layout.rows), row_weights_(layout.rows) {
    for (const auto& centre : layout.centres)
      gaussians_.resize(std::max(gaussians_.size(), centre.exponents.size()));
  }

  void evaluate(Spin spin, const Triple& point, Field* orbitals) {
    Keeper keeper{functions_.data(), rows_.data()};
    visit_functions(point, keeper);
    const std::size_t count = keeper.rows - rows_.data();
    // As many orbitals at a time as the registers hold.
    constexpr std::size_t kWidth = kLanes == 8 ? 5 : 2;
    std::size_t first = 0;
    for (; first + kWidth <= layout_.columns[spin]; first += kWidth)
      combine<kWidth>(spin, first, count, orbitals);
    for (; first + 2 <= layout_.columns[spin]; first += 2) combine<2>(spin, first, count, orbitals);
    if (first < layout_.columns[spin]) combine<1>(spin, first, count, orbitals);
  }

  // Forms one orbital Σ weights · orbital, whose values then cost a single pass over the basis.
  void mix(Spin spin, const Real* weights) {
    const std::size_t columns = layout_.columns[spin];
    const double* coefficient = layout_.coefficients[spin].data();
    for (Real& weight : row_weights_) {
      Real sum = 0;
      for (std::size_t p = 0; p < columns; ++p) sum += *coefficient++ * weights[p];
      weight = sum;
    }
  }

  Real mixture_at(const Triple& point) {
    Summer summer{row_weights_.data(), 0};
    visit_functions(point, summer);
    return summer.sum;
  }

 private:
  struct Keeper {
    HWY_INLINE void take(std::uint32_t row, const Field& function) {
      *functions++ = function;
      *rows++ = row;
    }
    Field* functions;
    std::uint32_t* rows;
  };

  // It reads no derivative, so the compiler computes none.
  struct Summer {
    HWY_INLINE void take(std::uint32_t row, const Field& function) { sum += weights[row] * function.value; }
    const Real* weights;
    Real sum;
  };

  // A shell or primitive is skipped when it is negligible in every lane.
  template <class Sink>
  HWY_INLINE void visit_functions(const Triple& point, Sink& sink) {
    Real* const gaussians = gaussians_.data();
    for (const OrbitalLayout::Centre& centre : layout_.centres) {
      const Triple offset = point - triple(centre.position);
      const Real r2 = square(offset);
      const double nearest = lowest_lane(r2);
      std::uint32_t live = 0;
      for (; live < centre.exponents.size() && centre.exponents[live] * nearest < kNegligibleDecay; ++live)
        gaussians[live] = exp(-centre.exponents[live] * r2);
      const Mask is_inside = r2 < centre.cusp_radius * centre.cusp_radius;
      if (any(is_inside)) visit_cusp(centre, offset, only(is_inside, 1), sink);
      for (const OrbitalLayout::CentreShell& shell : centre.shells) {
        if (nearest > shell.reach_squared || shell.terms[0].exponent >= live) continue;
        Radial radial{0, 0, 0};
        for (const OrbitalLayout::Term& term : shell.terms) {
          if (term.exponent >= live) break;
          radial += gaussians[term.exponent] * Radial{term.coefficient, term.first, term.second};
        }
        radial.laplacian = radial.laplacian * r2 + 3 * radial.slope;
        if (shell.degree == 0)
          sink.take(shell.row, field(choose(is_inside, 0, 1) * radial, offset));
        else if (shell.degree == 1)
          expand_shell(Powers<1>(offset), offset, radial, shell.row, sink);
        else if (shell.degree == 2)
          expand_shell(Powers<2>(offset), offset, radial, shell.row, sink);
        else if (shell.degree == 3)
          expand_shell(Powers<3>(offset), offset, radial, shell.row, sink);
        else
          expand_shell(Powers<kHighestShell>(offset), offset, radial, shell.row, sink);
      }
    }
  }

  // The functions of cusp.h. `inside` is 1 or 0.
  template <class Sink>
  HWY_INLINE static void visit_cusp(const OrbitalLayout::Centre& centre, const Triple& offset, Real inside,
                                    Sink& sink) {
    const double decay = centre.charge / 2;
    const Real r = length(offset);
    const Real inverse_r = 1 / r;
    const Real step = 1 / centre.cusp_radius * r;
    Real value = inside * exp(-decay * r);
    for (int k = 0; k < kCuspFunctions; ++k, value *= step) {
      const Real rate = k * inverse_r - decay;
      const Real laplacian =
          k * (k + 1) * inverse_r * inverse_r - 2 * (k + 1) * decay * inverse_r + decay * decay;
      sink.take(centre.cusp_row + k, field(value * Radial{1, rate * inverse_r, laplacian}, offset));
    }
  }

  template <std::size_t kWidth>
  HWY_INLINE void combine(Spin spin, std::size_t first, std::size_t count, Field* orbitals) const {
    const double* coefficients = layout_.coefficients[spin].data() + first;
    const std::size_t columns = layout_.columns[spin];
    Field sums[kWidth];
    for (Field& sum : sums) sum = zero_field();
    for (std::size_t f = 0; f < count; ++f) {
      const double* row = coefficients + rows_[f] * columns;
      for (std::size_t p = 0; p < kWidth; ++p) sums[p] += row[p] * functions_[f];
    }
    for (std::size_t p = 0; p < kWidth; ++p) orbitals[first + p] = sums[p];
  }

  const OrbitalLayout& layout_;
  LargeVector<Real> gaussians_;
  LargeVector<Field> functions_;  // those that were not skipped, with their rows
  std::vector<std::uint32_t> rows_;
  LargeVector<Real> row_weights_;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
