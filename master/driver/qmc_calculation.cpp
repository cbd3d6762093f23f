#include "master/driver/qmc_calculation.h"

#include "common/qmc/optimise.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// Never an old one: its blocks would join a run that the user takes for new.
std::filesystem::path new_run_directory(const std::filesystem::path& input, qmc::Method method) {
  const std::filesystem::path file = absolute(input).lexically_normal();
  const std::string stem = (file.has_filename() ? file : file.parent_path()).stem();
  for (int number = 1;; ++number) {
    std::filesystem::path folder = fmt::format("{}-{}-{}.qmc", stem, name_of(method), number);
    std::error_code error;
    if (create_directory(folder, error)) return folder;
    if (error && error != std::errc::file_exists)
      throw InputError("cannot make {}: {}; name another place with {}", folder.string(), error.message(),
                       Setting{"run_dir"});
  }
}

bool has_begun(const std::optional<std::filesystem::path>& run_dir) {
  std::error_code absent;
  return run_dir && exists(*run_dir / kLogName, absent) && StoredRun::open_if_begun(*run_dir);
}

std::string title_of(std::string title, const qmc::TrialFunction& trial, bool is_optimised) {
  if (std::ranges::any_of(trial.nuclei, &qmc::Nucleus::is_bare))
    title += trial.corrects_cusps ? "cusp correction, " : "no cusp correction, ";
  if (trial.jastrow.terms == qmc::JastrowTerms::kNone) return title + "no Jastrow factor";
  return title + (is_optimised ? fmt::format("optimised {} Jastrow factor", name_of(trial.jastrow.terms))
                               : "default Jastrow factor");
}

Notice shortfall(const QmcResult& result, Ending ending, std::optional<double> error) {
  if (ending == Ending::kRequest) return {"stopped on request"};
  if (!result.has_energy() || !error || meets_target(result, *error)) return result.why_not;
  if (result.of[kEnergy].error <= *error) return {"the run is too short to be sure of its error"};
  return {"the error is {:.2g}, and not yet {}", result.of[kEnergy].error, *error};
}

}  // namespace

QmcCalculation::QmcCalculation(QmcRequest request, const Run& run) : request_(std::move(request)), run_(run) {
  constexpr int kBitsBeyondADouble = 14;  // of a random id, for programs that read JSON numbers as doubles
  const Workplace& workplace = run.workplace();
  sampling_of(request_, qmc::kUsualTimeStep);  // so that a mistake shows before the file is read
  options_.until = stop_conditions_of(request_);
  options_.seed = request_.seed.value_or(random_id() >> kBitsBeyondADouble);
  options_.is_watched = request_.is_watched;
  options_.monitor = workplace.monitor;
  const int threads = run.machines().local_work ? workplace.resources.threads : 0;
  if (const auto& job_file = run.machines().job_file) {
    options_.remote = &remote_.emplace(*job_file, request_.trial.trexio.filename(), threads);
    options_.monitor.stop_requested = [this] {
      return run_.workplace().monitor.stop_requested() || remote_->is_asked_to_stop();
    };
  }
  read_trial();
  options_.degree = degree_of(request_.fit, wanted_.series.size());
  const SamplingPlan plan{wanted_, qmc::prepare_model(trial_), threads};
  const bool optimises = wanted_.is_optimised != 0 && !request_.jastrow_from && !has_begun(request_.run_dir);
  const double to_optimise =
      qmc::memory_to_optimise(*plan.model, trial_.jastrow.terms, workplace.resources.threads);
  spare_memory_ = require_room(plan, workplace.resources.memory, optimises ? to_optimise : 0);
}

void QmcCalculation::read_trial() {
  const qmc::JastrowTerms terms = jastrow_terms_of(request_);
  require_range<std::size_t>({"max_determinants"}, request_.trial.most_determinants.value_or(1), 1, SIZE_MAX);
  auto [trial, description, notes] = read_trial_function(request_.trial);
  request_.trial.wave_function.reset();
  for (const std::string& note : notes) options_.monitor.note({"note: {}", note});
  trial_ = std::move(trial);
  trial_.corrects_cusps = !request_.no_cusp;
  trial_.jastrow = {terms, {}};
  const bool optimises = !request_.no_optimise && terms != qmc::JastrowTerms::kNone;
  wanted_ = {sampling_of(request_, qmc::default_time_step(trial_)),
             title_of(description + "; ", trial_, optimises), optimises};
  if (!request_.jastrow_from) return;

  const StoredRun lender = StoredRun::open(*request_.jastrow_from);
  const qmc::TrialFunction own = std::exchange(trial_, lender.trial());
  Differences differences;
  differences.compare(trial_, own);
  if (!differences.empty())
    throw InputError("{} {} is of another trial function: it has {}", Setting{"jastrow_from"},
                     lender.folder().string(), differences.notice());
  wanted_.title = lender.description().title;
  wanted_.is_optimised = lender.description().is_optimised;
}

void QmcCalculation::begin(RunDirectory& directory) {
  const LoopCheck stop_check([&] {
    if (options_.monitor.stop_requested()) throw Stopped("stopped while the Jastrow factor was optimised");
  });
  const double seconds =
      request_.no_optimise ? 0 : options_.until.seconds.value_or(HUGE_VAL) / 2 - run_.seconds();
  const int steps = request_.jastrow_from ? qmc::kOptimisationSteps
                                          : qmc::optimise_jastrow(trial_, seconds, options_.monitor);
  if (!request_.no_optimise && steps < qmc::kOptimisationSteps) {
    const std::string done = fmt::format("{} of {} steps", steps, qmc::kOptimisationSteps);
    wanted_.title += fmt::format(" ({})", done);
    options_.monitor.note(
        {"note: half of {} was enough for {} of the optimisation; this run keeps that Jastrow factor",
         Setting{"time"}, done});
  }
  directory.begin(wanted_, trial_);
}

// The stored trial function is the one to go on with, since it has the optimised Jastrow factor.
void QmcCalculation::resume(const StoredRun& stored) {
  const qmc::TrialFunction asked = std::exchange(trial_, stored.trial());
  Differences differences;
  differences.compare(stored.description(), wanted_, true);
  differences.compare(trial_, asked);
  if (differences.empty() && stored.description().is_optimised != wanted_.is_optimised)
    differences.add(wanted_.is_optimised ? Notice("{}", Setting{"no_optimise"})
                                         : Notice("an optimised Jastrow factor"));
  if (differences.empty() && request_.jastrow_from && !have_same_jastrow(trial_, asked))
    differences.add({"another Jastrow factor than {} gives", Setting{"jastrow_from"}});
  if (!differences.empty())
    throw InputError("{} holds a different run: it has {}. Repeat its options, or name another {}",
                     stored.folder().string(), differences.notice(), Setting{"run_dir"});
}

QmcResult QmcCalculation::run() {
  constexpr double kLeastForBlocks = 8 << 20;  // bytes, within the leeway of a MemoryBudget
  const std::filesystem::path folder =
      request_.run_dir ? *request_.run_dir
                       : new_run_directory(request_.trial.trexio, wanted_.parameters.method);
  const Monitor& monitor = run_.workplace().monitor;
  RunDirectory directory(folder, monitor, Ledger(std::max(spare_memory_, kLeastForBlocks)));
  monitor.note({"{} the run in {}, with seed {}", directory.stored() ? "continuing" : "keeping",
                folder.string(), options_.seed});
  directory.stored() ? resume(*directory.stored()) : begin(directory);

  const RunDescription description = directory.stored()->description();
  if (run_.machines().local_work)
    options_.local = {description, qmc::prepare_model(trial_), run_.workplace().resources.threads};
  const double begun = run_.seconds();
  const Ending ending = sample(directory, trial_, options_);
  const double sampling_seconds = run_.seconds() - begun;
  remote_.reset();

  QmcResult result =
      result_of(description, std::move(directory).take_ledger(), {options_.degree, {}}, monitor);
  result.why_not = shortfall(result, ending, options_.until.error);
  result.session = {folder, options_.seed, kEndingNames.at(std::size_t(ending)), run_.seconds(),
                    sampling_seconds};
  return result;
}

}  // namespace sigmaq
