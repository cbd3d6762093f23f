namespace sigmaq::qmc::HWY_NAMESPACE {

// Where an electron may go, after Umrigar, Nightingale and Runge (1993): a Gaussian around a limited drift
// that stops at a bare nucleus, and for the share that would pass the nucleus an exponential around it.
struct Proposal {
  Triple centre;
  Real time_step;
  Triple nucleus;
  Real zeta;
  Real near_share;
};

struct Sweep {
  Real acceptance;  // the mean over electrons
  Real diffused;    // the share of the proposed diffusion that was accepted
};

// One-electron Metropolis moves.
class Mover {
 public:
  explicit Mover(const Model& model) : model_(model) {
    for (const Nucleus& nucleus : model.nuclei) {
      clouds_.push_back({nucleus.position, nucleus.charge, 2});
      clouds_.push_back({nucleus.position, 1, 0.8});
      if (nucleus.is_bare() && nucleus.charge > 2)
        clouds_.push_back({nucleus.position, 2, 2 * nucleus.charge});
      has_bare_nuclei_ = has_bare_nuclei_ || nucleus.is_bare();
    }
    for (const Cloud& cloud : clouds_) all_shares_ += cloud.share;
  }

  // With a time step it is DMC, in which no move crosses a node. With 0 it is VMC, whose steps grow with the
  // distance from the nuclei.
  Sweep sweep(Psi& psi, Random& random, double time_step) const {
    Real acceptance = 0;
    Real proposed = 0;
    Real accepted = 0;
    for (int electron = 0; electron < model_.all_electrons(); ++electron) {
      const Triple drift = psi.focus<false>(electron).gradient;
      const Proposal forth = propose(psi.position(), drift, time_step);
      const Triple point = draw(forth, random);
      const Field ratio = psi.try_at<false>(point);
      const Proposal back = propose(point, 1 / ratio.value * ratio.gradient, time_step);
      const Real odds = ratio.value * ratio.value * density(back, psi.position()) / density(forth, point);
      const Real chance =
          only(hn::And(odds > 0, ratio.value > (time_step > 0 ? 0 : -HUGE_VAL)), min(odds, 1));
      const Real diffusion = square(point - forth.centre);
      acceptance += chance;
      proposed += diffusion;
      accepted += chance * diffusion;
      psi.accept(random.uniform() < chance, point);
    }
    return {acceptance / model_.all_electrons(), accepted / proposed};
  }

  // VMC moves to anywhere in the molecule. Without them, electrons would not pass between distant fragments,
  // and seldom fill or leave a core.
  void jump(Psi& psi, Random& random) const {
    for (int electron = 0; electron < model_.all_electrons(); ++electron) {
      psi.focus<false>(electron);
      Real rest = all_shares_ * random.uniform();
      Triple point{0, 0, 0};
      Real decay = 1;
      for (const Cloud& cloud : clouds_) {
        point = choose(rest > 0, triple(cloud.centre), point);
        decay = choose(rest > 0, cloud.decay, decay);
        rest -= cloud.share;
      }
      const Real radius = random.exponential_radius() / decay;
      point += radius * random.direction();
      const Real ratio = psi.try_at<false>(point).value;
      psi.accept(random.uniform() * jump_density(point) < ratio * ratio * jump_density(psi.position()),
                 point);
    }
  }

  // Each electron makes its own T-move, so that their number grows with the molecule as it must.
  static void hop(Psi& psi, const LargeVector<Hop>& hops) {
    for (std::size_t electron = 0; electron < hops.size(); ++electron) {
      const Mask is_taken = hops[electron].is_taken > 0;
      if (!any(is_taken)) continue;
      psi.focus<false>(electron);
      const Real ratio = psi.try_at<false>(hops[electron].target).value;
      psi.accept(hn::And(is_taken, abs(ratio) > 0), hops[electron].target);
    }
  }

 private:
  // A part of the density to which electrons jump: valence, tail or core.
  struct Cloud {
    Point centre;
    double share;
    double decay;
  };

  Real jump_density(const Triple& point) const {
    Real sum = 0;
    for (const Cloud& cloud : clouds_)
      sum += cloud.share * cloud.decay * cloud.decay * cloud.decay *
             exp(-cloud.decay * length(point - triple(cloud.centre)));
    return sum;
  }

  Proposal propose(const Triple& point, const Triple& drift, double time_step) const {
    Proposal proposal{};
    Real nearest = HUGE_VAL;
    Real charge = 0;  // 0 under a pseudopotential
    for (const Nucleus& nucleus : model_.nuclei) {
      const Real r2 = square(point - triple(nucleus.position));
      const Mask is_nearer = r2 < nearest;
      nearest = choose(is_nearer, r2, nearest);
      proposal.nucleus = choose(is_nearer, triple(nucleus.position), proposal.nucleus);
      charge = choose(is_nearer, nucleus.is_bare() ? nucleus.charge : 0, charge);
    }
    const Mask is_bare = charge > 0;
    const Real z = sqrt(nearest + 1e-60);
    Real tau = time_step;
    if (time_step == 0) {
      const Real room = z + choose(is_bare, 1 / max(charge, 1), 0.3);
      tau = min(0.15 * room * room, 1.5);
    }
    proposal.time_step = tau;

    const Triple outward = 1 / z * (point - proposal.nucleus);
    const Real speed = length(drift);
    const Real radial = dot(drift, outward);
    const Real zz = charge * charge * nearest;
    const Real a = choose(is_bare, 0.5 + 0.5 * radial / speed + zz / (40 + 10 * zz), 0.5);
    const Real limited = 2 * tau / (1 + sqrt(1 + 2 * a * speed * speed * tau));
    proposal.centre = point + limited * drift;
    if (!has_bare_nuclei_) return proposal;

    const Real aim = z + limited * radial;
    const Real end = max(aim, 0);
    const Triple sideways = 2 * limited * end / (z + end) * (drift - radial * outward);
    proposal.centre = choose(is_bare, proposal.nucleus + end * outward + sideways, proposal.centre);
    const Real inverse_tau = 1 / tau;
    proposal.zeta = sqrt(charge * charge + inverse_tau);
    // Close to the normal distribution's tail. Any function would keep detailed balance.
    const Real deviations = aim * sqrt(inverse_tau);
    proposal.near_share =
        only(is_bare, 1 / (1 + exp(deviations * (1.5976 + 0.070566 * deviations * deviations))));
    return proposal;
  }

  Triple draw(const Proposal& proposal, Random& random) const {
    const Triple direction = random.direction();
    const Triple far = proposal.centre + sqrt(proposal.time_step) * random.gaussian_radius() * direction;
    if (!has_bare_nuclei_) return far;
    const Mask is_near = random.uniform() < proposal.near_share;
    if (!any(is_near)) return far;
    return choose(is_near, proposal.nucleus + random.exponential_radius() / (2 * proposal.zeta) * direction,
                  far);
  }

  HWY_INLINE Real density(const Proposal& proposal, const Triple& point) const {
    const Real precision = 0.5 / proposal.time_step;
    const Real height = std::numbers::inv_pi * precision;
    const Real far = height * sqrt(height) * exp(-precision * square(point - proposal.centre));
    if (!has_bare_nuclei_) return far;
    const Real zeta = proposal.zeta;
    const Real near =
        std::numbers::inv_pi * zeta * zeta * zeta * exp(-2 * zeta * length(point - proposal.nucleus));
    return far + proposal.near_share * (near - far);
  }

  const Model& model_;
  std::vector<Cloud> clouds_;
  double all_shares_ = 0;
  bool has_bare_nuclei_ = false;
};

}  // namespace sigmaq::qmc::HWY_NAMESPACE
