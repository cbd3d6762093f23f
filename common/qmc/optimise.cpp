#include "common/qmc/optimise.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "common/qmc/batch.h"
#include "common/support/parallel.h"
#include "common/support/stopwatch.h"

namespace sigmaq::qmc {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// What is minimised is the energy plus this times the variance, in 1/hartree.
constexpr double kVarianceWeight = 0.1;
constexpr std::size_t kChains = 16;
constexpr std::size_t kChainWalkers = 8;
constexpr int kStepsBetweenSamples = 4;
// The samples of each iteration, in units. Early ones need few; the results of the last are averaged.
constexpr std::array<int, kOptimisationSteps> kSchedule = {1, 1, 1, 1, 2, 2, 4, 4, 4};
constexpr int kAveraged = 3;

// Nuclei of one element share parameters, so a large molecule needs fewer samples.
int rounds_in(int units, const Model& model) {
  return int(std::clamp(200.0 / model.all_electrons(), 4.0, 40.0) * units);
}

// Walkers with a random stream of their own, so that it does not matter which thread moves them.
class Chain {
 public:
  Chain(const Model& model, RandomStream stream) : stream_(stream) {
    std::mt19937_64 random(key_word(stream, UINT64_MAX));
    for (std::size_t w = 0; w < kChainWalkers; ++w)
      for (const Sites& sites : model.sites) place_electrons(sites, random, positions_);
  }

  JastrowSamples sample(const Model& model, std::span<const JastrowDerivative> derivatives, int rounds,
                        const std::function<bool()>& goes_on) {
    const int settling = stream_.stream < kChains ? 16 : 3;
    stream_.stream += kChains;
    const std::unique_ptr<Batch> batch = make_batch(model, stream_);
    const std::size_t size = std::min(batch->lanes(), kChainWalkers) * model.coordinates();
    JastrowSamples samples;
    for (std::size_t first = 0; first < positions_.size(); first += size)
      for (int round = -settling; round < rounds && goes_on(); ++round) {
        const auto walkers = std::span(positions_).subspan(first, size);
        batch->load(walkers);
        batch->wander(kStepsBetweenSamples);
        batch->store(walkers);
        if (round >= 0) batch->add_jastrow_samples(derivatives, samples);
      }
    return samples;
  }

 private:
  RandomStream stream_;
  std::vector<double> positions_;
};

// VMC of one trial function, under changing Jastrow factors.
class Sampler {
 public:
  explicit Sampler(const TrialFunction& trial) : model_(prepare_model(trial)) {
    for (std::uint64_t c = 0; c < kChains; ++c) chains_.emplace_back(*model_, RandomStream{UINT64_MAX, c});
  }

  // Nothing if the sampler's age reaches `deadline`.
  std::vector<JastrowSamples> sample(const Jastrow& jastrow, std::span<const JastrowDerivative> derivatives,
                                     int units, double deadline = HUGE_VAL) {
    model_->jastrow = jastrow_form(model_->nuclei, jastrow);
    // Only the caller's thread has its LoopCheck, so the others learn from this that it has thrown.
    std::atomic<bool> is_given_up = false;
    const auto goes_on = [&] {
      try {
        LoopCheck::run();
      } catch (...) {
        is_given_up = true;
        throw;
      }
      return !is_given_up && age_.seconds() < deadline;
    };
    std::vector<JastrowSamples> samples(kChains);
    parallel_for(kChains, [&](std::size_t c) {
      samples[c] = chains_[c].sample(*model_, derivatives, rounds_in(units, *model_), goes_on);
    });
    if (age_.seconds() >= deadline) samples.clear();
    return samples;
  }

 private:
  Stopwatch age_;
  std::shared_ptr<Model> model_;
  std::vector<Chain> chains_;
};

// Only the upper triangle is filled.
MatrixXd summed_stiffness(const std::vector<JastrowSamples>& chains, Eigen::Index size) {
  MatrixXd sum = MatrixXd::Zero(size, size);
  for (const JastrowSamples& chain : chains)
    sum += Eigen::Map<const MatrixXd>(chain.stiffness.data(), size, size);
  return sum;
}

// The electron-electron cusp alone pushes electrons out of dense regions, which costs argon four hartree. The
// one-body terms that make the mean of |∇J|² least cancel that push, and leave the orbitals their density.
Jastrow balanced_jastrow(const TrialFunction& trial, Sampler& sampler) {
  const JastrowTerms terms = trial.jastrow.terms;
  const std::vector<JastrowDerivative> all = jastrow_derivatives(trial.nuclei, terms);
  std::vector<JastrowDerivative> parts;
  const auto is_one_body = [](const JastrowDerivative& part) { return part.electrons_a_term == 1; };
  std::ranges::copy_if(all, std::back_inserter(parts), is_one_body);
  const Eigen::Index size = std::ssize(parts);
  parts.push_back({jastrow_form(trial.nuclei, {terms, {}})});

  MatrixXd stiffness = summed_stiffness(sampler.sample({JastrowTerms::kNone, {}}, parts, 1), size + 1);
  stiffness.diagonal().array() += 1e-4 * stiffness.diagonal().maxCoeff();
  const MatrixXd among_one_body = stiffness.topLeftCorner(size, size);
  const VectorXd push = stiffness.col(size).head(size);
  const VectorXd one_body = -among_one_body.selfadjointView<Eigen::Upper>().llt().solve(push);
  Jastrow jastrow{terms, {}};
  Eigen::Index next = 0;
  for (const JastrowDerivative& part : all)
    jastrow.parameters.push_back(is_one_body(part) ? one_body[next++] : 0);
  return jastrow;
}

struct Estimate {
  double energy = 0;
  double error = 0;
  double variance = 0;
  VectorXd gradient;  // half of it, as is the next
  MatrixXd hessian;

  double cost() const { return energy + kVarianceWeight * variance; }
};

// Centres a row, and cuts off the tails that nodes give it, whose variance is infinite.
template <class Row>
void trim(Row row) {
  row.array() -= row.mean();
  const double limit = 10 * row.cwiseAbs().mean();
  row = row.cwiseMax(-limit).cwiseMin(limit);
  row.array() -= row.mean();
}

// Near an eigenstate the energy's Hessian is the mean of ∇O_p · ∇O_q, which is positive and has little noise.
// The variance's is that of Gauss and Newton.
Estimate estimate_from(const std::vector<JastrowSamples>& chains, Eigen::Index size) {
  const auto each = Eigen::Index(chains[0].energies.size());
  const Eigen::Index count = each * std::ssize(chains);
  VectorXd energies(count);
  MatrixXd logarithms(size, count);
  MatrixXd slopes(size, count);
  for (Eigen::Index c = 0; c < std::ssize(chains); ++c) {
    std::ranges::copy(chains[c].energies, &energies[c * each]);
    std::ranges::copy(chains[c].logarithms, &logarithms(0, c * each));
    std::ranges::copy(chains[c].slopes, &slopes(0, c * each));
  }
  Estimate estimate;
  estimate.energy = energies.mean();
  for (Eigen::Index c = 0; c < std::ssize(chains); ++c)
    estimate.error += std::pow(energies.segment(c * each, each).mean() - estimate.energy, 2);
  estimate.error = std::sqrt(estimate.error / double(chains.size() * (chains.size() - 1)));
  trim(energies.col(0));
  for (Eigen::Index p = 0; p < size; ++p) trim(slopes.row(p));
  estimate.variance = energies.squaredNorm() / double(count);
  logarithms += kVarianceWeight * slopes;
  estimate.gradient = logarithms * energies / double(count);
  MatrixXd stiffness = summed_stiffness(chains, size);
  // Unlike a general product, this is not shared among threads, whose number would change the rounding.
  stiffness.selfadjointView<Eigen::Upper>().rankUpdate(slopes, kVarianceWeight);
  estimate.hessian = stiffness / double(count);  // only the upper triangle is whole
  return estimate;
}

// Newton's step. A weak pull towards 0 holds the combinations of parameters that the samples hardly feel.
VectorXd newton_step(const Estimate& estimate, const VectorXd& parameters, int electrons) {
  const VectorXd pull = 1e-6 * estimate.hessian.diagonal().array() + 1e-6;
  MatrixXd hessian = estimate.hessian;
  hessian.diagonal() += pull + 1e-5 * estimate.hessian.diagonal();
  const VectorXd gradient = estimate.gradient + pull.cwiseProduct(parameters);
  const VectorXd step = -hessian.selfadjointView<Eigen::Upper>().llt().solve(gradient);
  const double promised = -step.dot(gradient);
  return step * std::min(1.0, std::sqrt(0.05 * electrons / std::max(promised, 1e-300)));
}

}  // namespace

// A batch holds a gradient for each parameter. A sample has two numbers for each, and estimate_from copies
// them.
double memory_to_optimise(const Model& model, JastrowTerms terms, int threads) {
  const double row = double(count_jastrow_parameters(model.nuclei, terms) * kChainWalkers * sizeof(double));
  return std::min<int>(threads, kChains) * (memory_of_batch(model) + row * double(model.coordinates())) +
         4 * row * kChains * rounds_in(kSchedule.back(), model);
}

int optimise_jastrow(TrialFunction& trial, double seconds, const Monitor& monitor) {
  if (trial.jastrow.terms == JastrowTerms::kNone) return kOptimisationSteps;
  const std::vector<JastrowDerivative> derivatives = jastrow_derivatives(trial.nuclei, trial.jastrow.terms);
  Sampler sampler(trial);
  trial.jastrow = balanced_jastrow(trial, sampler);
  Eigen::Map<VectorXd> parameters(trial.jastrow.parameters.data(), std::ssize(derivatives));
  VectorXd last_good = parameters;
  VectorXd sum = VectorXd::Zero(parameters.size());
  Estimate last;
  for (int iteration = 0; iteration < kOptimisationSteps; ++iteration) {
    const auto samples = sampler.sample(trial.jastrow, derivatives, kSchedule[iteration], seconds);
    if (samples.empty()) return iteration;
    const Estimate estimate = estimate_from(samples, parameters.size());
    monitor.progress(
        (iteration + 1.0) / kOptimisationSteps,
        fmt::format("optimising the Jastrow factor, {} of {}: energy {:.5f} +/- {:.5f}, variance {:.4g}",
                    iteration + 1, kOptimisationSteps, estimate.energy, estimate.error, estimate.variance));
    const double noise = 4 * std::hypot(estimate.error, last.error) + 0.3 * kVarianceWeight * last.variance;
    if (iteration == 0 || estimate.cost() < last.cost() + noise) {
      last = estimate;
      last_good = parameters;
      const VectorXd step = newton_step(estimate, parameters, trial.electrons());
      if (step.allFinite()) parameters += step;
    } else {
      parameters = 0.7 * last_good + 0.3 * parameters;
    }
    if (iteration + kAveraged >= kOptimisationSteps) sum += parameters;
  }
  parameters = sum / kAveraged;
  return kOptimisationSteps;
}

}  // namespace sigmaq::qmc
