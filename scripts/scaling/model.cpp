// Prints the seconds that a round takes when the real queue, relay and clients run on modelled cores and
// links.
#include <fmt/core.h>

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
  int groups = 1, far_groups = 0, nodes_per_group = 1, cores_per_node = 1, units = 256, rounds = 6;
  double core_seconds = 1, fixed_fraction = 0, input_bytes = 1e6, result_bytes = 8e6;
  double host_rate = 1e9, wan_rate = 74e6, wan_delay = 0.0085;
};

constexpr PeerId kServerId = 0, kTunnelId = 1, kMasterId = 2, kFirstGroupId = 3;
constexpr Tuning kModelTuning{.chunk_bytes = 256, .enclosed_bytes = 0};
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
        // A byte here stands for many. Large rounds get larger chunks, or they would take long to model.
        scale_(std::max(double(Tuning().chunk_bytes), machine.result_bytes / 200) / kModelTuning.chunk_bytes),
        hosts_(kFirstGroupId + machine.groups, Port{machine.host_rate}),
        step_is_due_(hosts_.size()),
        wan_{Port{machine.wan_rate}, Port{machine.wan_rate}} {
    for (PeerId id = kFirstGroupId; id < hosts_.size(); ++id)
      groups_.push_back({{id, "", 1, 1, kMostBlobBytes, kModelTuning}});
    master_.start_job({1, "model", {}}, {}, 0);
    for (PeerId id = 0; id < hosts_.size(); ++id) tick(id);
  }

  // The mean over the later half of the rounds, when the shares have settled.
  Seconds seconds_a_round() {
    while (int(round_starts_.size()) <= machine_.rounds) {
      auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    const int counted = (machine_.rounds + 1) / 2;
    return (round_starts_.back() - round_starts_[machine_.rounds - counted]) / counted;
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
  std::uint64_t offset_of(std::uint32_t unit) const {
    return std::uint64_t(machine_.result_bytes / scale_) * unit / machine_.units;
  }

  Buffer random_bytes(std::size_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = std::byte(random_());
    return Buffer::adopt(std::move(bytes));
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
      from == kServerId ? relay_.from_above(envelope, now_, down)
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
    if (id == kTunnelId) relay_.advance(now_, up);
    if (id == kMasterId) step_master(up);
    if (id >= kFirstGroupId) step_group(id, up);
    post(id, up, down);
  }

  void step_master(Mail& up) {
    while (const auto chore = master_.next_chore(now_))
      master_.accept(std::get<MasterClient::Check>(*chore).offer);
    if (master_.round_is_done() && now_ > 1) {
      std::vector<std::uint64_t> offsets(machine_.units + 1);
      for (int unit = 0; unit <= machine_.units; ++unit) offsets[unit] = offset_of(unit);
      const Buffer input = random_bytes(std::size_t(std::ceil(machine_.input_bytes / scale_)));
      master_.open_round(std::move(offsets), BlobRef::of(input.view), input);
      round_starts_.push_back(now_);
    }
    master_.advance(now_, up);
  }

  void step_group(PeerId id, Mail& up) {
    Group& group = groups_[id - kFirstGroupId];
    const auto chore = group.busy ? std::nullopt : group.client.next_chore();
    if (chore && std::holds_alternative<GroupClient::Prepare>(*chore)) group.client.prepared();
    if (const auto* task = chore ? std::get_if<GroupClient::Run>(&*chore) : nullptr) {
      const double most_units_of_a_node = std::ceil(double(task->units.size()) / machine_.nodes_per_group);
      const double fraction = machine_.fixed_fraction + most_units_of_a_node / machine_.units;
      const Buffer result = random_bytes(offset_of(task->units.last) - offset_of(task->units.first));
      group.busy = true;
      after(fraction * machine_.core_seconds / machine_.cores_per_node, [this, id, &group, result] {
        group.busy = false;
        group.client.finished(BlobRef::of(result.view), result);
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
  std::vector<Seconds> round_starts_;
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
  add("units", machine.units, "of a round");
  add("rounds", machine.rounds, "");
  add("core-seconds", machine.core_seconds, "of a round's computing");
  add("fixed-fraction", machine.fixed_fraction, "the part of those that every task costs on every node");
  add("input-bytes", machine.input_bytes, "of a round");
  add("result-bytes", machine.result_bytes, "of a round");
  add("host-rate", machine.host_rate, "bytes a second that one program encrypts and decrypts");
  add("wan-rate", machine.wan_rate, "bytes a second, each way");
  add("wan-delay", machine.wan_delay, "seconds, each way");
  const auto given = parse_options(arguments, "Usage: scaling-model [options]", described);
  if (!given) return kExitSuccess;
  for (const auto& read : readers) read(*given);
  if (std::min({machine.groups, machine.nodes_per_group, machine.cores_per_node, machine.units,
                machine.rounds}) < 1 ||
      std::min(machine.host_rate, machine.wan_rate) == 0)
    throw options::error("counts and rates must be above 0");
  fmt::print("{:.6f}\n", Model(machine).seconds_a_round());
  return kExitSuccess;
}

}  // namespace
}  // namespace sigmaq

int main(int count, char** words) {
  return sigmaq::run_program("scaling-model", [&] { return sigmaq::model_main({words + 1, words + count}); });
}
