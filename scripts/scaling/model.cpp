// Prints the seconds that an iteration of a solve takes when the real queue, relay and clients run on
// modelled cores and links.
#include <fmt/format.h>

#include <cmath>
#include <deque>
#include <map>
#include <random>

#include "common/cli/program.h"
#include "master/remote/master_client.h"
#include "slave/group_client.h"
#include "taskserver/queue.h"
#include "tunnel/relay.h"

namespace sigmaq {
namespace {

struct Machine {
  int groups = 1, far_groups = 0, nodes_per_group = 1, cores_per_node = 1;
  double core_seconds = 1, fixed_fraction = 0, repetition = 0, trial_bytes = 1e6;
  double host_rate = 1e9, mpi_rate = 1e10, wan_rate = 74e6, wan_delay = 0.0085;
};

constexpr PeerId kServerId = 0, kTunnelId = 1, kMasterId = 2, kFirstGroupId = 3;
constexpr Tuning kModelTuning{.chunk_bytes = 256, .enclosed_bytes = 16};
// An iteration rounds the trial vector and multiplies it. Two more steps check it and find the correction.
enum StepKind : std::uint64_t { kPublish, kMultiply, kStepsOfAnIteration = 4 };
constexpr std::size_t kModelledIterations = 3;

constexpr Seconds kHopDelay = 1e-4, kModelTick = 0.1;

// Something that passes chunks one after another: a host's encryption, or one direction of a link.
struct Port {
  double rate = 0;
  Seconds free_at = 0;
};

class Model {
 public:
  explicit Model(const Machine& machine)
      : machine_(machine),
        // A byte here stands for many. Long vectors get larger chunks, or they would take long to model.
        scale_(std::max(double(Tuning().chunk_bytes), machine.trial_bytes / 400) / kModelTuning.chunk_bytes),
        hosts_(kFirstGroupId + machine.groups, Port{machine.host_rate}),
        step_is_due_(hosts_.size()),
        wan_{Port{machine.wan_rate}, Port{machine.wan_rate}} {
    for (PeerId id = kFirstGroupId; id < hosts_.size(); ++id)
      groups_.push_back({{id, "", 1, 1, kMostBlobBytes, kModelTuning}});
    master_.start_job({1, "model", {}}, {}, 0);
    master_.begin_steps(std::uint64_t(2 * machine.trial_bytes / scale_) + 100 * hosts_.size());
    for (PeerId id = 0; id < hosts_.size(); ++id) tick(id);
  }

  Seconds seconds_an_iteration() {
    while (iteration_starts_.size() <= kModelledIterations) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    return (iteration_starts_.back() - iteration_starts_[1]) / (kModelledIterations - 1);
  }

 private:
  struct Group {
    GroupClient client;
    bool busy = false;
  };

  void after(Seconds delay, std::function<void()> action) {
    events_.emplace(now_ + delay, std::move(action));
  }
  bool is_far(PeerId id) const { return id >= kFirstGroupId && id < kFirstGroupId + machine_.far_groups; }

  NamedBlob random_bytes(std::size_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = std::byte(random_());
    return NamedBlob(std::move(bytes));
  }

  void tick(PeerId id) {
    step(id);
    after(kModelTick, [this, id] { tick(id); });
  }

  void pass(std::deque<Port*> ports, double bytes, const std::function<void()>& arrive) {
    if (ports.empty() || bytes == 0) return arrive();
    Port& port = *ports.front();
    ports.pop_front();
    port.free_at = std::max(port.free_at, now_) + bytes / port.rate;
    after(port.free_at - now_, [this, ports, bytes, arrive] { pass(ports, bytes, arrive); });
  }

  void send(PeerId from, PeerId to, const Envelope& envelope) {
    const auto* chunk = std::get_if<Chunk>(&envelope.message);
    const bool is_wide = from + to == kServerId + kTunnelId;
    std::deque<Port*> ports = {&hosts_[from], &hosts_[to]};
    if (is_wide) ports.insert(ports.begin() + 1, &wan_.at(from));
    pass(ports, chunk == nullptr ? 0 : double(chunk->data.view.size()) * scale_, [=, this] {
      after(is_wide ? machine_.wan_delay : kHopDelay, [=, this] { receive(from, to, envelope); });
    });
  }

  void post(PeerId from, const Mail& up, const Mail& down) {
    for (const Envelope& envelope : up) send(from, is_far(from) ? kTunnelId : kServerId, envelope);
    for (const Envelope& envelope : down)
      send(from, from == kServerId && is_far(envelope.peer) ? kTunnelId : envelope.peer, envelope);
  }

  void receive(PeerId from, PeerId to, const Envelope& envelope) {
    Mail up, down;
    if (to == kServerId) queue_.receive(envelope, now_, down);
    if (to == kTunnelId)
      from == kServerId ? relay_.from_above(envelope, now_, up, down)
                        : relay_.from_below(envelope, now_, up, down);
    if (to == kMasterId) master_.receive(envelope, now_, up);
    if (to >= kFirstGroupId) groups_[to - kFirstGroupId].client.receive(envelope, now_, up);
    post(to, up, down);
    if (std::exchange(step_is_due_[to], 1) != 0) return;
    after(to == kServerId ? kHopDelay * (1 + machine_.groups / 10.0) : 0, [this, to] {
      step_is_due_[to] = 0;
      step(to);
    });
  }

  void step(PeerId id) {
    Mail up, down;
    if (id == kServerId) queue_.advance(now_, down);
    if (id == kTunnelId) relay_.advance(now_, up, down);
    if (id == kMasterId) step_master(up);
    if (id >= kFirstGroupId) step_group(id, up);
    post(id, up, down);
  }

  void step_master(Mail& up) {
    Steps& steps = master_.steps();
    while (steps.take_piece()) {
    }
    if (steps.replies() && now_ > 1) {
      if (steps_ % kStepsOfAnIteration == kPublish) iteration_starts_.push_back(now_);
      std::vector<Holding> holders;
      for (PeerId id = kFirstGroupId; id < hosts_.size(); ++id) holders.push_back({id, {}});
      steps.open(std::move(holders), NamedBlob(bytes_of_values(steps_++)), {}, 0, now_);
    }
    master_.advance(now_, up);
  }

  // Rank 0 gathers its group's rows, and later broadcasts all rows.
  Seconds seconds_of(std::uint64_t kind) const {
    const double exchange = machine_.nodes_per_group == 1 ? 0 : machine_.trial_bytes / machine_.mpi_rate;
    if (kind != kMultiply) return kind == kPublish ? exchange / machine_.groups : 0;
    const double share = std::pow(machine_.groups * machine_.nodes_per_group, machine_.repetition - 1);
    return exchange + (machine_.fixed_fraction + share) * machine_.core_seconds / machine_.cores_per_node;
  }

  void step_group(PeerId id, Mail& up) {
    Group& group = groups_[id - kFirstGroupId];
    const auto chore = group.busy ? std::nullopt : group.client.next_chore();
    if (chore && std::holds_alternative<GroupClient::Prepare>(*chore)) group.client.prepared();
    if (const auto* task = chore ? std::get_if<GroupClient::TakeStep>(&*chore) : nullptr) {
      const std::uint64_t kind = ByteReader(task->program.view).get<std::uint64_t>() % kStepsOfAnIteration;
      std::vector<NamedBlob> pieces;
      const std::size_t piece = 4 * kModelTuning.chunk_bytes;
      for (auto left = std::size_t(machine_.trial_bytes / scale_ / machine_.groups);
           kind == kPublish && left != 0;)
        left -= pieces.emplace_back(random_bytes(std::min(left, piece))).name.size;
      group.busy = true;
      after(seconds_of(kind), [this, id, &group, pieces] {
        group.busy = false;
        group.client.answered(random_bytes(kModelTuning.enclosed_bytes), pieces);
        step(id);
      });
    }
    group.client.advance(now_, up);
  }

  Machine machine_;
  double scale_;
  std::vector<Port> hosts_;
  std::vector<char> step_is_due_;
  std::array<Port, 2> wan_;
  Queue queue_{0, kMostBlobBytes, kModelTuning};
  Relay relay_{kTunnelId, "", kMostBlobBytes, kModelTuning};
  MasterClient master_{kMasterId, "", "", kModelTuning};
  std::vector<Group> groups_;
  std::multimap<Seconds, std::function<void()>> events_;
  std::vector<Seconds> iteration_starts_;
  std::uint64_t steps_ = 0;
  std::mt19937 random_;
  Seconds now_ = 0;
};

int model_main(std::span<char* const> arguments) {
  Machine machine;
  options::options_description described("Options");
  std::vector<std::function<void(const options::variables_map&)>> readers;
  const auto add = [&]<class Number>(const char* name, Number& value, const char* help) {
    described.add_options()(name, value_named("N")->default_value(fmt::format("{}", value)), help);
    readers.emplace_back([name, &value](const options::variables_map& given) {
      value = number_option<Number>(given, name).value();
      if (value < 0) throw options::invalid_option_value(name);
    });
  };
  add("groups", machine.groups, "slave groups");
  add("far-groups", machine.far_groups, "how many of them are behind a tunnel and the wide-area link");
  add("nodes-per-group", machine.nodes_per_group, "");
  add("cores-per-node", machine.cores_per_node, "");
  add("core-seconds", machine.core_seconds, "of an iteration in one process");
  add("fixed-fraction", machine.fixed_fraction,
      "the part of those that every node pays, to read the whole trial vector");
  add("repetition", machine.repetition, "the work of all nodes grows as their number to this power");
  add("trial-bytes", machine.trial_bytes, "of one trial vector");
  add("mpi-rate", machine.mpi_rate, "bytes a second between the nodes of a group");
  add("host-rate", machine.host_rate, "bytes a second that one program encrypts and decrypts");
  add("wan-rate", machine.wan_rate, "bytes a second, each way");
  add("wan-delay", machine.wan_delay, "seconds, each way");
  const auto given = parse_options(arguments, "Usage: scaling-model [options]", described);
  if (!given) return kExitSuccess;
  for (const auto& read : readers) read(*given);
  if (std::min({machine.groups, machine.nodes_per_group, machine.cores_per_node}) < 1 ||
      std::min({machine.host_rate, machine.mpi_rate, machine.wan_rate}) == 0)
    throw options::error("counts and rates must be above 0");
  fmt::print("{:.6f}\n", Model(machine).seconds_an_iteration());
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("scaling-model", [&] { return sigmaq::model_main({words + 1, words + count}); });
}
