#include <algorithm>
#include <bit>
#include <limits>
#include <mutex>
#include <thread>
#include <utility>

#include "common/jobs/qmc_job.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

constexpr double kLongestHold = 30;     // seconds of work that a kill may cost a worker
constexpr double kWalkerInterval = 60;  // seconds between its gifts to the pool
constexpr std::size_t kWalkerBytesOfAParcel = std::size_t(64) << 10;

// One population, and what it has measured but not handed over.
struct Chain {
  qmc::Population population;
  BlockRecord held;
  std::uint64_t block_strides = 1;
  std::uint64_t last_stride = 0;
  Stopwatch held_for{};

  std::uint64_t position() const { return held.first + held.strides; }
};

struct Gift {
  std::vector<double> walkers;
  bool is_new = false;
};

class QmcStream : public Stream {
 public:
  QmcStream(SamplingPlan plan, QmcStart start, std::uint64_t id)
      : plan_(std::move(plan)),
        start_(std::move(start)),
        id_(derived_id(derived_id(start_.seed, start_.session), id)),
        gifts_(plan_.threads) {
    for (int thread = 0; thread < plan_.threads; ++thread)
      threads_.emplace_back([this, thread](const std::stop_token& stop) { work(thread, stop); });
  }

  ~QmcStream() override { stop_threads(); }

  Bytes collect() override { return parcel(/*is_last=*/false); }

  Bytes finish() override {
    stop_threads();
    return parcel(/*is_last=*/true);
  }

 private:
  // The last holds walkers of every thread, also of one that ended early, so that it does not depend on the
  // clock.
  Bytes parcel(bool is_last) {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    QmcParcel parcel{std::exchange(records_, {}), {}};
    for (Gift& gift : gifts_)
      if (std::exchange(gift.is_new, false) || is_last)
        parcel.walkers.insert(parcel.walkers.end(), gift.walkers.begin(), gift.walkers.end());
    return encode(parcel);
  }

  void stop_threads() {
    for (std::jthread& thread : threads_) thread.request_stop();
    threads_.clear();
  }

  std::vector<Chain> chains_of(int thread) const {
    std::vector<Chain> chains;
    for (std::size_t index = 0; index < plan_.series.size(); ++index) {
      const QmcSeries& series = plan_.series[index];
      const std::uint64_t last_stride =
          start_.blocks.empty()
              ? std::numeric_limits<std::uint64_t>::max()
              : (start_.blocks.at(index) + plan_.threads - 1 - thread) / plan_.threads * series.block_strides;
      if (last_stride == 0) continue;
      const std::uint64_t stream =
          derived_id(derived_id(id_, thread), std::bit_cast<std::uint64_t>(series.time_step));
      chains.push_back({qmc::Population(plan_.model, plan_.parameters, {start_.seed, stream},
                                        series.time_step, start_.walkers),
                        {stream, index, 0, 0, {}},
                        series.block_strides,
                        last_stride});
    }
    return chains;
  }

  // A stride that has begun is always finished and counted, so where the clock cuts a run favours no result.
  void work(int thread, const std::stop_token& stop) {
    const MemoryBudget::Share share(budget_);
    try {
      std::vector<Chain> chains = chains_of(thread);
      const auto goes_on = [&](const Chain& chain) {
        return !stop.stop_requested() && chain.position() < chain.last_stride;
      };
      double next_gift = 0;
      for (const Stopwatch age; std::ranges::any_of(chains, goes_on);) {
        for (Chain& chain : chains)
          for (std::uint64_t stride = 0; stride < chain.block_strides && goes_on(chain); ++stride)
            advance(chain);
        if (age.seconds() >= next_gift && give_walkers(thread, chains))
          next_gift = age.seconds() + kWalkerInterval;
      }
      for (Chain& chain : chains) hand_over(chain);
      give_walkers(thread, chains);
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex_);
      failure_ = std::current_exception();
    }
  }

  void advance(Chain& chain) {
    const qmc::Block sums = chain.population.advance();
    if (sums.samples == 0) return;
    chain.held.sums.add(sums);
    ++chain.held.strides;
    if (chain.position() == cell_end(chain.held.first, chain.block_strides) ||
        chain.position() == chain.last_stride || chain.held_for.seconds() > kLongestHold)
      hand_over(chain);
  }

  void hand_over(Chain& chain) {
    if (chain.held.strides == 0) return;
    const BlockRecord next{chain.held.stream, chain.held.series, chain.position(), 0, {}};
    chain.held_for = {};
    const std::scoped_lock lock(mutex_);
    records_.push_back(std::exchange(chain.held, next));
  }

  // Neighbours may be copies of one walker, so those given are evenly spaced.
  bool give_walkers(int thread, const std::vector<Chain>& chains) {
    if (chains.empty() || chains.front().position() == 0) return false;
    const std::vector<double>& all = chains.front().population.positions();
    const std::size_t length = plan_.model->coordinates(), count = all.size() / length;
    const std::size_t given =
        std::clamp<std::size_t>(kWalkerBytesOfAParcel / (plan_.threads * length * sizeof(double)), 1, count);
    std::vector<double> walkers;
    for (std::size_t index = 0; index < given; ++index)
      std::copy_n(&all[index * count / given * length], length, std::back_inserter(walkers));
    const std::scoped_lock lock(mutex_);
    gifts_[thread] = {std::move(walkers), true};
    return true;
  }

  SamplingPlan plan_;
  QmcStart start_;
  std::uint64_t id_;
  MemoryBudget* budget_ = MemoryBudget::present();
  std::mutex mutex_;
  std::vector<BlockRecord> records_;
  std::vector<Gift> gifts_;  // of each thread
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;  // last, so that they end before the rest does
};

}  // namespace

std::unique_ptr<Stream> open_qmc_stream(const SamplingPlan& plan, QmcStart start, std::uint64_t id) {
  return std::make_unique<QmcStream>(plan, std::move(start), id);
}

}  // namespace sigmaq
