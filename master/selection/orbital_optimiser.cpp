#include "master/selection/orbital_optimiser.h"

#include <cmath>

#include "common/support/errors.h"
#include "master/selection/irrep_solver.h"

namespace sigmaq {
namespace {

// A step must gain this share of what its slope promises. Otherwise it is shortened, a few times at most.
constexpr double kLeastShareOfPromise = 1e-3;
constexpr double kShortening = 0.3;
constexpr int kMostAttempts = 3;
// Steps that promise less than this share of the distance to full CI are not worth taking.
constexpr double kNegligiblePromise = 1e-4;

// The gradient errs in proportion to the residuals.
double tolerance_for(const TrialStanding& standing) {
  return std::clamp(3e-3 * std::sqrt(standing.fall), 1e-6, 1e-3);
}

// Returns the mean energy of the states that have a say.
double solve_again(const SelectionTask& task, const SelectionProblem& problem,
                   std::vector<IrrepSpace>& spaces, double tolerance) {
  IrrepSolver solver(problem, task.workplace, task.options, nullptr);
  double sum = 0;
  double count = 0;
  for (IrrepSpace& space : spaces) {
    const Notice why_not = solver.solve(space, {.tolerance = tolerance}, [](double, std::string_view) {});
    task.workplace.monitor.stop_if_requested();
    if (!why_not.empty()) return HUGE_VAL;
    for (const std::size_t k : space.states_with_a_say()) {
      sum += space.wave_function.states[k].energy;
      ++count;
    }
  }
  return sum / count;
}

OrbitalDerivatives mean_derivatives(const SelectionProblem& problem, const std::vector<IrrepSpace>& spaces,
                                    const Workplace& workplace) {
  const Matrix zero = Matrix::Zero(problem.orbitals(), problem.orbitals());
  OrbitalDerivatives sum{zero, zero};
  double count = 0;
  for (const IrrepSpace& space : spaces) {
    WaveFunctionDensities densities(space.wave_function, problem.symmetry(), workplace);
    for (const std::size_t k : space.states_with_a_say()) {
      const auto [gradient, curvature] =
          orbital_derivatives(problem.system().integrals, densities.packed(k, k, 2));
      sum.gradient += gradient;
      sum.curvature += curvature;
      ++count;
    }
    workplace.executor.drop_worker();
  }
  return {sum.gradient / count, sum.curvature / count};
}

}  // namespace

void optimise_orbitals(const SelectionTask& task, Trial& trial, SelectionProblem& turned, int steps) {
  const double tolerance = tolerance_for(trial.standing);
  turned.perturbation.reset();
  double energy = solve_again(task, turned, trial.irrep_spaces, tolerance);
  OrbitalDerivatives derivatives = mean_derivatives(turned, trial.irrep_spaces, task.workplace);

  // Returns whether the step was taken.
  const auto attempt = [&](const Matrix& kappa, double promise) {
    SelectionOrbitals orbitals = trial.orbitals;
    orbitals.rotation = followed_by(orbitals.rotation, as_rotation(rotation_by(kappa)));
    orbitals.labels = turned.symmetry().labels;
    orbitals.is_optimised = true;
    SelectionProblem moved = task.problem.in_orbitals(orbitals);
    std::vector<IrrepSpace> spaces = trial.irrep_spaces;
    const double lower = solve_again(task, moved, spaces, tolerance);
    if (!(lower < energy - kLeastShareOfPromise * promise)) return false;
    energy = lower;
    turned = std::move(moved);
    trial.orbitals = std::move(orbitals);
    trial.irrep_spaces = std::move(spaces);
    return true;
  };

  for (int step = 0; step < steps; ++step) {
    Matrix kappa = trial.optimiser.step(derivatives, turned.symmetry().labels);
    const auto promise = [&] { return -kappa.cwiseProduct(derivatives.gradient).sum() / 2; };
    if (!(promise() > kNegligiblePromise * trial.standing.fall)) break;
    int attempts = 0;
    for (; attempts < kMostAttempts && !attempt(kappa, promise()); ++attempts) kappa *= kShortening;
    if (attempts == kMostAttempts) return trial.optimiser.forget();

    if (step + 1 == steps) break;
    OrbitalDerivatives next = mean_derivatives(turned, trial.irrep_spaces, task.workplace);
    trial.optimiser.learn(kappa, next.gradient - derivatives.gradient);
    derivatives = std::move(next);
  }
}

}  // namespace sigmaq
