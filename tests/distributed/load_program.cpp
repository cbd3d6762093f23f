// sigmaq-load --job-file F [--groups N] [--rounds R] [--task-seconds S]: a master and N groups, each group
// with the real client logic and a CURVE connection of its own. An equal share of a round takes S, and no
// CPU.
// With --workers W there is no master: each group forwards W workers' made-up blocks to a `sigmaq qmc` on
// helium, one each every S, until SIGTERM.
#include <fmt/format.h>
#include <sys/epoll.h>

#include <atomic>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <thread>

#include "common/cli/program.h"
#include "common/jobs/qmc_job.h"
#include "common/net/process.h"
#include "common/net/wire.h"
#include "common/support/stopwatch.h"
#include "master/remote/remote_executor.h"
#include "slave/group_client.h"

namespace sigmaq {
namespace {

constexpr std::uint32_t kUnitsForEachGroup = 32;

struct LoadShape {
  int groups = 0;
  Seconds task_seconds = 0;
  std::uint64_t workers = 0;
};

// Their energy is -1 on average.
class SimulatedWorkers {
 public:
  SimulatedWorkers(const LoadShape& shape, std::uint64_t id, Seconds now)
      : shape_(shape), id_(id), opened_at_(now), random_(id) {}

  Bytes collect(Seconds now) {
    constexpr std::size_t kCoordinatesOfAGift = 6 * 1365;  // as a real group's
    const std::uint64_t strides = QmcSeries().block_strides;
    const auto due = std::uint64_t((now - opened_at_) / shape_.task_seconds);
    QmcParcel parcel;
    if (blocks_ == 0 && due > 0) parcel.walkers.assign(kCoordinatesOfAGift, 1);
    for (; blocks_ < due; ++blocks_)
      for (std::uint64_t worker = 0; worker < shape_.workers; ++worker) {
        const double energy = std::uniform_real_distribution(-2.0, 0.0)(random_);
        parcel.records.push_back(
            {derived_id(id_, worker), 0, blocks_ * strides, strides, {1, 1, energy, energy * energy}});
      }
    return encode(parcel);
  }

  std::uint64_t blocks() const { return blocks_ * shape_.workers; }

 private:
  LoadShape shape_;
  std::uint64_t id_;
  Seconds opened_at_;
  std::mt19937_64 random_;
  std::uint64_t blocks_ = 0;  // of each
};

class SimulatedGroup {
 public:
  using Alarms = std::multimap<Seconds, SimulatedGroup*>;

  SimulatedGroup(zmq::context_t& context, const JobFile& job_file, const LoadShape& shape, Alarms& alarms)
      : socket_(dealer_for(context, job_file, job_file.address)),
        client_(random_id(), "simulated", 1, std::max<std::uint32_t>(1, shape.workers), 1 << 24),
        shape_(shape),
        alarms_(alarms) {
    socket_.connect(endpoint_of(job_file.address));
  }

  int descriptor() const { return socket_.get(zmq::sockopt::fd); }
  bool is_prepared() const { return prepared_; }
  // Or blocks.
  std::uint64_t tasks() const {
    return std::transform_reduce(streams_.begin(), streams_.end(), tasks_, std::plus(),
                                 std::mem_fn(&SimulatedWorkers::blocks));
  }

  // A socket's descriptor signals only changes, so the last thing done is a read that finds nothing.
  void step(Seconds now) {
    Mail out;
    do {
      out.clear();
      for (auto frames = receive_frames(socket_); !frames.empty(); frames = receive_frames(socket_))
        client_.receive(envelope_from(frames), now, out);
      if (const auto chore = running_ ? std::nullopt : client_.next_chore()) begin(*chore, now);
      client_.advance(now, out);
      for (const Envelope& envelope : out) send_envelope(socket_, envelope);
    } while (!out.empty());
  }

  void finish_task(Seconds now) {
    ByteWriter bytes;
    for (std::uint32_t unit = running_->first; unit < running_->last; ++unit)
      bytes.put(std::uint8_t(salt_ + unit));
    const Buffer result = Buffer::adopt(bytes.take());
    client_.finished(BlobRef::of(result.view), result);
    running_.reset();
    ++tasks_;
    step(now);
  }

 private:
  void begin(const GroupClient::Chore& chore, Seconds now) {
    if (std::holds_alternative<GroupClient::Prepare>(chore)) {
      client_.prepared();
      prepared_ = true;
    }
    if (const auto* stream = std::get_if<GroupClient::OpenStream>(&chore))
      streams_.emplace_back(shape_, stream->id, now);
    if (std::holds_alternative<GroupClient::Collect>(chore)) client_.collected(streams_.back().collect(now));
    const auto* task = std::get_if<GroupClient::Run>(&chore);
    if (task == nullptr) return;
    if (task->input) salt_ = ByteReader(task->input->view).get<std::uint8_t>();
    running_ = task->units;
    alarms_.emplace(now + shape_.task_seconds * task->units.size() / kUnitsForEachGroup, this);
  }

  zmq::socket_t socket_;
  GroupClient client_;
  LoadShape shape_;
  Alarms& alarms_;
  std::optional<UnitRange> running_;
  std::vector<SimulatedWorkers> streams_;
  std::uint8_t salt_ = 0;
  std::uint64_t tasks_ = 0;
  bool prepared_ = false;
};

class Crowd {
 public:
  Crowd(const JobFile& job_file, const LoadShape& shape) : context_(1, shape.groups + 10) {
    for (int index = 0; index < shape.groups; ++index) {
      epoll_event event{EPOLLIN, {.ptr = &groups_.emplace_back(context_, job_file, shape, alarms_)}};
      epoll_ctl(poller_, EPOLL_CTL_ADD, groups_.back().descriptor(), &event);
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  bool is_prepared() const { return prepared_; }

  std::vector<std::uint64_t> stop_and_count_tasks() {
    thread_ = {};
    std::vector<std::uint64_t> counts(groups_.size());
    std::ranges::transform(groups_, counts.begin(), &SimulatedGroup::tasks);
    return counts;
  }

 private:
  void run(const std::stop_token& stop) {
    AwakeClock clock;
    std::array<epoll_event, 256> events{};
    for (Seconds next_tick = 0; !stop.stop_requested();) {
      const int count = epoll_wait(poller_, events.data(), int(events.size()), alarms_.empty() ? 100 : 1);
      const Seconds now = clock.now();
      for (int index = 0; index < count; ++index)
        static_cast<SimulatedGroup*>(events.at(index).data.ptr)->step(now);
      while (!alarms_.empty() && alarms_.begin()->first <= now)
        alarms_.extract(alarms_.begin()).mapped()->finish_task(now);
      if (now < next_tick) continue;
      next_tick = now + Tuning().heartbeat;
      for (SimulatedGroup& group : groups_) group.step(now);
      prepared_ = std::ranges::all_of(groups_, &SimulatedGroup::is_prepared);
    }
  }

  zmq::context_t context_;
  int poller_ = epoll_create1(0);
  SimulatedGroup::Alarms alarms_;
  std::deque<SimulatedGroup> groups_;
  std::atomic<bool> prepared_ = false;
  std::jthread thread_;
};

void run_checked_round(Executor& executor, std::uint32_t units) {
  const auto salt = std::uint8_t(random_id());
  ByteWriter input;
  input.put(salt);
  Round round{input.take(), {}, {}};
  for (std::uint64_t unit = 0; unit <= units; ++unit) round.result_offsets.push_back(unit);
  std::vector<std::uint8_t> result(units), expected(units);
  executor.run_round(round, std::as_writable_bytes(std::span(result)));
  std::iota(expected.begin(), expected.end(), salt);
  if (result != expected) throw std::logic_error("THE RESULT IS WRONG");
}

int load_main(std::span<char* const> arguments) {
  options::options_description described;
  described.add_options()("job-file", options::value<std::string>()->required(), "")(
      "groups", options::value<int>()->default_value(2000), "")("rounds",
                                                                options::value<int>()->default_value(50), "")(
      "task-seconds", options::value<double>()->default_value(0.03), "")(
      "workers", options::value<std::uint64_t>()->default_value(0), "");
  const auto given = parse_options(arguments, "", described).value();
  const auto path = given["job-file"].as<std::string>();
  const int groups = given["groups"].as<int>(), rounds = given["rounds"].as<int>();
  tune_process_for_transfers();

  const LoadShape shape{groups, given["task-seconds"].as<double>(), given["workers"].as<std::uint64_t>()};
  Crowd crowd(read_job_file(path).value(), shape);
  if (shape.workers != 0) {
    for (const auto stop_requested = catch_stop_signals(); !stop_requested();) wait_for_input({}, kTick);
    const std::vector<std::uint64_t> counts = crowd.stop_and_count_tasks();
    fmt::print("made {} blocks\n", std::reduce(counts.begin(), counts.end()));
    return kExitSuccess;
  }
  const auto executor = make_remote_executor({.job_file = path, .local_work = false, .title = "load"});
  executor->start_job({"load", {}}, {}, nullptr);
  while (!crowd.is_prepared()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const Stopwatch watch;
  for (int round = 0; round < rounds; ++round) run_checked_round(*executor, kUnitsForEachGroup * groups);
  const double seconds = watch.seconds();
  const std::vector<std::uint64_t> counts = crowd.stop_and_count_tasks();
  const std::uint64_t tasks = std::reduce(counts.begin(), counts.end());
  fmt::print("{} groups, {} tasks in {:.2f} s, {:.0f} a second; the idlest group ran {}\n", groups, tasks,
             seconds, double(tasks) / seconds, std::ranges::min(counts));
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("sigmaq-load", [&] { return sigmaq::load_main({words + 1, words + count}); });
}
