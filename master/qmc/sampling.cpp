#include "master/qmc/sampling.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <thread>
#include <utility>

#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

constexpr double kLongestPoll = 0.25, kSyncInterval = 10, kPoolInterval = 60;  // seconds
constexpr std::size_t kPoolBytes = std::size_t(512) << 10;

std::uint64_t fewest_blocks(const Ledger& ledger) {
  return std::ranges::min_element(ledger.series(), {}, &Ledger::Series::whole_blocks)->whole_blocks();
}

std::size_t streams_in(const Ledger& ledger) { return ledger.series().front().chains.size(); }

double thread_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return double(used.tv_sec) + 1e-9 * double(used.tv_nsec);
}

std::string time_left_text(double seconds) {
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  return seconds < 7200 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

// One session: from opening the streams until what they held is stored.
class Sampler {
 public:
  Sampler(RunDirectory& directory, const qmc::TrialFunction& trial, const SamplingOptions& options)
      : directory_(directory),
        trial_(trial),
        options_(options),
        start_{options.seed, directory.add_session(options.seed), {}, directory.stored()->walkers()},
        blocks_before_(fewest_blocks(directory.ledger())),
        streams_before_(streams_in(directory.ledger())) {}

  Ending run() {
    if (remote_ != nullptr)
      remote_->open(qmc_job(trial_, directory_.stored()->description()), bytes_of_values(start_));
    if (options_.local) local_ = open_qmc_stream(*options_.local, local_start(), 0);
    std::optional<Ending> ending;
    while (!(ending = reason_to_end())) {
      wait();
      if (local_) take(decode(local_->collect()));
      if (remote_ != nullptr) remote_->check({.note = [this](const Notice& notice) { note(notice); }});
      if (remote_ != nullptr) receive();
      keep_safe();
      if (age_.seconds() >= next_look_) look();
    }
    finish();
    if (interruption_) std::rethrow_exception(interruption_);
    return *ending;
  }

 private:
  // Alone, the workers share out the blocks beforehand, so that the seed fixes the result.
  QmcStart local_start() const {
    QmcStart start = start_;
    if (until_.blocks && remote_ == nullptr)
      for (const Ledger::Series& series : directory_.ledger().series())
        start.blocks.push_back(*until_.blocks - std::min(*until_.blocks, series.whole_blocks()));
    return start;
  }

  std::optional<Ending> reason_to_end() {
    if (until_.error && is_surely_below(energy_, *until_.error)) return Ending::kError;
    if (until_.blocks && fewest_blocks(directory_.ledger()) >= *until_.blocks) return Ending::kBlocks;
    if (until_.seconds && until_.clock.seconds() >= *until_.seconds) return Ending::kTime;
    bool is_asked = false;
    call_host([&] { is_asked = options_.monitor.stop_requested(); });
    return is_asked || interruption_ ? std::optional(Ending::kRequest) : std::nullopt;
  }

  // A host may throw from any call of its Monitor, as Python does on Ctrl-C. That waits until the blocks in
  // hand are stored.
  void call_host(const std::function<void()>& call) {
    try {
      call();
    } catch (const std::exception&) {
      if (!interruption_) interruption_ = std::current_exception();
    }
  }

  void note(const Notice& notice) {
    call_host([&] { options_.monitor.note(notice); });
  }

  void wait() const {
    const double seconds = std::min(std::clamp(age_.seconds() / 16, 0.005, kLongestPoll),
                                    until_.seconds.value_or(HUGE_VAL) - until_.clock.seconds());
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  }

  QmcParcel decode(ByteView bytes) const {
    return decode_parcels(bytes, directory_.ledger().series().size(), trial_.electrons());
  }

  // The pool is the newest walkers.
  void take(const QmcParcel& parcel) {
    directory_.add(parcel.records);
    records_ += parcel.records.size();
    std::vector<double>& pool = start_.walkers;
    pool.insert(pool.end(), parcel.walkers.begin(), parcel.walkers.end());
    const std::size_t length = 3 * trial_.electrons(), most = kPoolBytes / sizeof(double) / length * length;
    if (pool.size() > most) pool.erase(pool.begin(), pool.end() - std::ptrdiff_t(most));
    pool_has_changed_ |= !parcel.walkers.empty();
  }

  void receive() {
    remote_->receive(
        [&](ByteView bytes) {
          QmcParcel parcel;
          try {
            parcel = decode(bytes);
          } catch (const std::runtime_error&) {
            return false;
          }
          take(parcel);
          return true;
        },
        [&] { directory_.sync(); });
  }

  void keep_safe() {
    const double now = age_.seconds();
    if (now >= next_sync_) {
      directory_.sync();
      next_sync_ = now + kSyncInterval;
    }
    if (now < next_pool_ || !std::exchange(pool_has_changed_, false)) return;
    next_pool_ = now + kPoolInterval;
    directory_.save_walkers(start_.walkers);
    if (remote_ != nullptr) remote_->set_start(bytes_of_values(start_));
  }

  // The analysis gets a third of a percent of the workers' time, and at most a fifth of one core. With many
  // workers, a late decision to stop wastes far more than it costs to look.
  void look() {
    const auto workers = double(streams_in(directory_.ledger()) - streams_before_);
    const double rest_over_work = std::max(4.0, 300 / std::max(1.0, workers));
    const double begun = thread_seconds();
    const Analysis result = analyse(directory_.ledger(), {options_.degree, std::nullopt, true});
    energy_ = result.of[kEnergy];
    next_look_ = age_.seconds() + rest_over_work * (thread_seconds() - begun);

    std::string text = result.has_energy() ? fmt::format("{} blocks: energy {:.6f} +/- {:.6f}", result.blocks,
                                                         energy_.mean, energy_.error)
                                           : "warming up";
    const std::optional<double> left = seconds_left();
    if (remote_ != nullptr) remote_->set_progress(text, left);
    const double now = until_.clock.seconds();
    if (now < next_note_) return;
    next_note_ = now + (options_.is_watched ? kLongestPoll : std::max(2.0, now / 10));
    if (left) text += fmt::format("; about {} left", time_left_text(*left));
    call_host([&] { options_.monitor.progress(left ? now / (now + *left) : 0, text); });
  }

  std::optional<double> seconds_left() const {
    const auto blocks = double(fewest_blocks(directory_.ledger()));
    double wanted = until_.blocks ? double(*until_.blocks) : HUGE_VAL;
    if (until_.error && energy_.error > 0)
      wanted = std::min(wanted, blocks * growth_needed(energy_, *until_.error));
    double left = until_.seconds.value_or(HUGE_VAL) - until_.clock.seconds();
    if (const double done = blocks - double(blocks_before_); done > 0)
      left = std::min(left, (wanted - blocks) / done * age_.seconds());
    return std::isfinite(left) ? std::optional(std::max(left, 0.0)) : std::nullopt;
  }

  // Enough for the last blocks of every worker. A backlog beyond that stays with its groups.
  void receive_the_rest() {
    constexpr std::size_t kSpareRecords = 250'000, kLastRecordsOfAStream = 4;
    const std::size_t streams =
        (streams_in(directory_.ledger()) - streams_before_) * directory_.ledger().series().size();
    const std::size_t most = records_ + kSpareRecords + kLastRecordsOfAStream * streams;
    while (records_ < most && remote_->await_more()) receive();
    if (records_ >= most) note({"note: the groups may hold more blocks, and keep them for the next start"});
  }

  void finish() {
    if (remote_ != nullptr) remote_->close();
    if (local_) {
      const QmcParcel last = decode(local_->finish());
      // Which walkers came before depends on the clock, and a continued run must not.
      if (remote_ == nullptr && !last.walkers.empty()) start_.walkers.clear();
      take(last);
    }
    if (remote_ != nullptr) receive_the_rest();
    directory_.sync();
    if (pool_has_changed_) directory_.save_walkers(start_.walkers);
  }

  RunDirectory& directory_;
  const qmc::TrialFunction& trial_;
  const SamplingOptions& options_;
  const StopConditions& until_ = options_.until;
  RemoteStream* const remote_ = options_.remote;
  Stopwatch age_;
  QmcStart start_;
  std::uint64_t blocks_before_;
  std::size_t streams_before_;
  std::size_t records_ = 0;  // that have come
  std::unique_ptr<Stream> local_;
  Estimate energy_;
  std::exception_ptr interruption_;
  bool pool_has_changed_ = false;
  double next_look_ = 0, next_note_ = 0, next_sync_ = kSyncInterval, next_pool_ = 0;
};

}  // namespace

bool meets_target(const Analysis& analysis, double error) {
  return analysis.of[kEnergy].is_reliable && analysis.of[kEnergy].error <= error;
}

Ending sample(RunDirectory& directory, const qmc::TrialFunction& trial, const SamplingOptions& options) {
  const StopConditions& until = options.until;
  // The blocks that come after the decision to stop may raise the error again.
  while (true) {
    if (until.error &&
        meets_target(analyse(directory.ledger(), {options.degree, std::nullopt, true}), *until.error))
      return Ending::kError;
    if (until.blocks && fewest_blocks(directory.ledger()) >= *until.blocks) return Ending::kBlocks;
    if (const Ending ending = Sampler(directory, trial, options).run(); ending != Ending::kError)
      return ending;
  }
}

}  // namespace sigmaq
