namespace sigmaq::qmc::HWY_NAMESPACE {

struct LocalEnergy {
  Real kinetic;
  Real potential;
};

// Where an electron's T-move leads, in the lanes in which it has one.
struct Hop {
  Triple target;
  Real is_taken;  // 1 or 0
};

class Hamiltonian {
 public:
  explicit Hamiltonian(const Model& model)
      : model_(model), drifts_(model.all_electrons()), hops_(model.all_electrons()) {
    // Half of the corners of an octahedron, which integrates up to l = 3, or of an icosahedron, up to l = 5.
    // As they are turned at random, higher l add noise but no bias.
    const double a = 1 / std::hypot(1, std::numbers::phi);
    const double b = a * std::numbers::phi;
    if (model.highest_channel == 0)
      corners_ = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    else
      corners_ = {{0, a, b}, {0, -a, b}, {a, b, 0}, {-a, b, 0}, {b, 0, a}, {b, 0, -a}};
  }

  // By electron, as the last measurement found them: ∇Ψ/Ψ, and the T-moves for its time step.
  const LargeVector<Triple>& drifts() const { return drifts_; }
  const LargeVector<Hop>& hops() const { return hops_; }

  LocalEnergy measure(Psi& psi, Random& random, double time_step) {
    LocalEnergy energy{0, model_.repulsion};
    const LargeVector<Triple>& positions = psi.positions();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const Field ratio = psi.focus<true>(i);
      drifts_[i] = ratio.gradient;
      energy.kinetic -= 0.5 * ratio.laplacian;
      for (std::size_t j = 0; j < i; ++j) energy.potential += 1 / length(positions[i] - positions[j]);
      for (const Nucleus& nucleus : model_.nuclei)
        energy.potential -= nucleus.charge / length(positions[i] - triple(nucleus.position));
      for (const PseudoPart& part : model_.local_parts) {
        const Real r = length(positions[i] - triple(part.position));
        if (!any(r < part.reach)) continue;
        for (const PseudoTerm& term : part.terms) energy.potential += value_of(term, r);
      }
      if (!model_.semilocal_parts.empty())
        energy.potential += semilocal_energy(psi, random, time_step, hops_[i]);
    }
    return energy;
  }

 private:
  // The sphere around a nucleus on which an electron lies. Each lane has its own nucleus, or none.
  struct Sphere {
    Triple centre;
    Real number;                           // of the semilocal part, from 1
    Real potentials[kHighestChannel + 1];  // times 2l + 1
  };

  static Real value_of(const PseudoTerm& term, Real r) {
    Real value = term.coefficient * exp(-term.exponent * r * r);
    for (int k = 0; k < term.power; ++k) value *= r;
    for (int k = 0; k > term.power; --k) value = value / r;
    return value;
  }

  // Takes each lane to the next nucleus within reach. Returns whether some lane has found one.
  bool next_sphere(const Triple& electron, Sphere& sphere) const {
    const Real last = sphere.number;
    sphere = {electron, HUGE_VAL, {}};
    for (std::size_t a = 0; a < model_.semilocal_parts.size(); ++a) {
      const PseudoPart& part = model_.semilocal_parts[a];
      const Real number = double(a + 1);
      const Triple offset = electron - triple(part.position);
      const Mask is_next =
          hn::And(square(offset) < part.reach * part.reach, hn::And(last < number, number < sphere.number));
      if (!any(is_next)) continue;
      sphere.number = choose(is_next, number, sphere.number);
      sphere.centre = choose(is_next, triple(part.position), sphere.centre);
      for (const PseudoTerm& term : part.terms)
        sphere.potentials[term.channel] +=
            only(is_next, (2 * term.channel + 1) * value_of(term, length(offset)));
    }
    return any(sphere.number < HUGE_VAL);
  }

  HWY_INLINE Real projection(const Sphere& sphere, Real cosine) const {
    Real sum = sphere.potentials[0];
    Real lower = 1;
    Real legendre = cosine;
    for (int l = 1; l <= model_.highest_channel; ++l) {
      sum += sphere.potentials[l] * legendre;
      const Real higher = (2 * l + 1.0) / (l + 1) * cosine * legendre - l / (l + 1.0) * lower;
      lower = legendre;
      legendre = higher;
    }
    return sum;
  }

  // Each negative term of the quadrature is also a T-move, whose odds against staying are -time_step · term.
  Real semilocal_energy(Psi& psi, Random& random, double time_step, Hop& hop) const {
    const Triple electron = psi.position();
    hop = {electron, 0};
    Real energy = 0;
    Real all_odds = 1;
    Sphere sphere{};
    for (bool is_first = true; next_sphere(electron, sphere); is_first = false) {
      if (is_first) psi.prepare_ratios();
      const Triple offset = electron - sphere.centre;
      const Real r = length(offset);
      const Triple u = random.direction();
      const Triple other = random.direction();
      const Triple across = other - dot(other, u) * u;
      const Triple v = 1 / length(across) * across;
      const Triple w{u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x};
      for (std::size_t k = 0; k < 2 * corners_.size(); ++k) {
        const Point& corner = corners_[k / 2];
        const Triple direction = (k % 2 == 0 ? 1 : -1) * (corner[0] * u + corner[1] * v + corner[2] * w);
        const Triple point = sphere.centre + r * direction;
        const Real term =
            0.5 / corners_.size() * projection(sphere, dot(direction, offset) / r) * psi.ratio_at(point);
        energy += term;
        if (time_step == 0) continue;
        const Real odds = max(-time_step * term, 0);
        all_odds += odds;
        const Mask is_chosen = random.uniform() * all_odds < odds;
        hop = {choose(is_chosen, point, hop.target), choose(is_chosen, 1, hop.is_taken)};
      }
    }
    return energy;
  }

  const Model& model_;
  std::vector<Point> corners_;
  LargeVector<Triple> drifts_;
  LargeVector<Hop> hops_;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
