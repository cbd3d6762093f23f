#include "tests/distributed/simulation.h"

#include <fmt/format.h>

#include <queue>
#include <set>

#include "master/remote/master_client.h"
#include "slave/group_client.h"
#include "taskserver/queue.h"
#include "tests/distributed/toy_steps.h"
#include "tunnel/relay.h"

namespace sigmaq {
namespace {

constexpr Tuning kSimulatedTuning{.heartbeat = 1,
                                  .patience = 2.5,
                                  .lease = 6,
                                  .chunk_bytes = 32,
                                  .enclosed_bytes = 8,
                                  .batch_bytes = 40,
                                  .backlog_bytes = 120};
constexpr Seconds kSimulatedTick = 0.7;
constexpr Seconds kTimeToRecover = 300;
constexpr std::uint64_t kMostMessages = 50'000;
constexpr int kServer = 0, kTunnel = 1, kMaster = 2, kFirstGroup = 3;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {  // SplitMix64
    std::uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
  }
  double up_to(double most) { return most * double(next() >> 11) * 0x1p-53; }
  int below(int count) { return int(next() % count); }
  bool chance(double probability) { return up_to(1) < probability; }

 private:
  std::uint64_t state_;
};

std::uint64_t unit_value(std::uint64_t blob, std::uint64_t input, std::uint32_t unit) {
  return Dice(blob + 3 * input + unit).next();
}

enum class Flaw { kNone, kLies, kThrows };

struct StreamRecord {
  std::uint32_t stream = 0;
  std::uint32_t number = 0;
};

// An open-ended job. Like a run directory, it outlives its masters.
struct StreamedJob {
  JobId id = 0;
  Buffer blob;
  Seconds closes_at = 0;
  std::map<std::uint32_t, std::uint32_t> stored;  // how many records of each stream
};

struct Node {
  PeerId id = 0;  // 0 while it is dead
  int uplink = kServer;
  Seconds frozen_until = 0;
  Seconds cut_until = 0;
  bool busy = false;
  Flaw flaw = Flaw::kNone;
  double slowness = 1;
  std::optional<GroupClient> group;
  GroupClient::Chore chore;
  std::uint64_t blob = 0, input = 0;  // what its worker was given
  ToyShard shard;
  JobId streamed_job = 0;
  std::vector<StreamRecord> streams;  // those of that job, each with the number of its next record
};

class World {
 public:
  explicit World(std::uint64_t seed) : dice_(seed) {
    storm_ends_ = dice_.up_to(25);
    loss_ = dice_.chance(0.7) ? dice_.up_to(0.25) : 0;
    repetition_ = dice_.up_to(0.15);
    damage_ = dice_.chance(0.2) ? 0.1 : 0;
    has_tunnel_ = dice_.chance(0.3);
    local_work_ = dice_.chance(0.4);
    jobs_left_ = 1 + dice_.below(2);
    nodes_.resize(kFirstGroup + 1 + dice_.below(3));
    for (int index = 0; index < int(nodes_.size()); ++index) {
      if (index == kTunnel && !has_tunnel_) continue;
      if (index > kTunnel && has_tunnel_ && dice_.chance(0.6)) nodes_[index].uplink = kTunnel;
      if (index > kFirstGroup && dice_.chance(0.2)) nodes_[index].flaw = Flaw(1 + dice_.below(2));
      nodes_[index].slowness = dice_.chance(0.2) ? 1 : 0.15;
      schedule(dice_.up_to(index == kMaster ? 2 : 1), Kind::kStart, index);
    }
    for (int fault = dice_.below(13); fault > 0; --fault)
      schedule(dice_.up_to(storm_ends_), Kind::kFault, dice_.below(int(nodes_.size())));
  }

  SimulatedRun run() {
    while (jobs_left_ > 0 && run_.violation.empty()) {
      handle_next_event();
      if (now_ > storm_ends_ + kTimeToRecover) run_.violation = "it hangs";
      if (run_.messages > kMostMessages) run_.violation = "its messages multiply";
    }
    run_.seconds = now_;
    if (run_.violation.empty() && dice_.chance(0.05)) check_that_the_job_is_freed();
    return run_;
  }

 private:
  enum class Kind { kStart, kTick, kFault, kChoreDone, kFromAbove, kFromBelow };
  struct Event {
    Seconds time;
    Kind kind;
    int node;
    PeerId life;         // of the node, for its ticks and chores
    std::size_t letter;  // in `letters_`
    bool operator<(const Event& other) const { return time > other.time; }
  };

  void schedule(Seconds delay, Kind kind, int node, std::size_t letter = 0) {
    events_.push({now_ + delay, kind, node, nodes_[node].id, letter});
  }

  void handle_next_event() {
    Event event = events_.top();
    events_.pop();
    now_ = event.time;
    Node& node = nodes_[event.node];
    if (event.kind == Kind::kStart) return start(event.node);
    if (event.kind == Kind::kFault) return strike(event.node);
    if (event.kind >= Kind::kFromAbove) free_letters_.push_back(event.letter);
    if (node.id == 0 || (event.kind < Kind::kFromAbove && event.life != node.id)) return;
    if (now_ < node.frozen_until) {
      if (event.kind >= Kind::kFromAbove) free_letters_.pop_back();
      return schedule(node.frozen_until - now_ + dice_.up_to(0.01), event.kind, event.node, event.letter);
    }
    if (event.kind == Kind::kTick) schedule(kSimulatedTick, Kind::kTick, event.node);
    if (event.kind == Kind::kChoreDone)
      event.node == kMaster ? finish_master_chore() : finish_group_chore(node);
    if (event.kind >= Kind::kFromAbove) deliver(event.node, event.kind, std::move(letters_[event.letter]));
    step(event.node);
  }

  void start(int index) {
    Node& node = nodes_[index];
    node.id = dice_.next() | 1;
    node.busy = false;
    node.streams.clear();
    addresses_[node.id] = index;
    if (index == kServer) queue_.emplace(dice_.next() >> 2, 1 << 20, kSimulatedTuning);
    if (index == kTunnel) relay_.emplace(node.id, "t", dice_.chance(0.8) ? 1 << 20 : 60, kSimulatedTuning);
    if (index >= kFirstGroup)
      node.group.emplace(node.id, "g", 1, 1 + dice_.below(3), 1 << 20, kSimulatedTuning);
    if (node.flaw == Flaw::kLies) liars_.push_back(node.id);
    if (index == kMaster) {
      master_.emplace(node.id, "m", "job", kSimulatedTuning);
      start_job();
    }
    schedule(0, Kind::kTick, index);
  }

  void strike(int index) {
    Node& node = nodes_[index];
    if (node.id == 0) return;
    ++run_.faults;
    const Seconds duration = dice_.up_to(dice_.chance(0.3) ? 2 * kSimulatedTuning.lease : 2);
    const int fault = dice_.below(5);
    if (fault == 0) node.frozen_until = now_ + duration;
    if (fault == 1) node.cut_until = now_ + duration;
    if (fault >= 2 && index != kServer && dice_.chance(0.7))
      post(index, node.uplink, Kind::kFromBelow, {node.id, Goodbye{.lost = fault != 4}});
    if (fault < 3) return;  // 2 breaks only the connection
    node.id = 0;
    ++crashes_;
    const bool stays_dead = index > kFirstGroup || (index == kFirstGroup && local_work_);
    if (!stays_dead || dice_.chance(0.5)) schedule(duration, Kind::kStart, index);
  }

  void post(int from, int to, Kind direction, Envelope envelope) {
    ++run_.messages;
    const bool stormy = now_ < storm_ends_;
    if (now_ < nodes_[from].cut_until || now_ < nodes_[to].cut_until || (stormy && dice_.chance(loss_)))
      return;
    if (stormy && dice_.chance(repetition_)) post(from, to, direction, envelope);
    if (auto* chunk = std::get_if<Chunk>(&envelope.message);
        chunk != nullptr && stormy && dice_.chance(damage_)) {
      Bytes damaged(chunk->data.view.begin(), chunk->data.view.end());
      damaged[dice_.below(int(damaged.size()))] ^= std::byte(1);
      chunk->data = Buffer::adopt(std::move(damaged));
    }
    if (free_letters_.empty()) {
      free_letters_.push_back(letters_.size());
      letters_.emplace_back();
    }
    letters_[free_letters_.back()] = std::move(envelope);
    schedule(dice_.up_to(stormy && dice_.chance(0.1) ? 4 : 0.02), direction, to, free_letters_.back());
    free_letters_.pop_back();
  }

  void deliver(int index, Kind direction, Envelope envelope) {
    if (index == kServer) return queue_->receive(envelope, now_, down_);
    if (index == kTunnel && direction == Kind::kFromBelow)
      return relay_->from_below(std::move(envelope), now_, up_, down_);
    if (index == kTunnel) return relay_->from_above(std::move(envelope), now_, up_, down_);
    if (envelope.peer != nodes_[index].id) return;
    index == kMaster ? master_->receive(envelope, now_, up_)
                     : nodes_[index].group->receive(envelope, now_, up_);
  }

  void step(int index) {
    if (index == kServer) queue_->advance(now_, down_);
    if (index == kTunnel) relay_->advance(now_, up_, down_);
    if (index == kMaster) step_master();
    if (index >= kFirstGroup) step_group(index);
    for (Envelope& envelope : up_) post(index, nodes_[index].uplink, Kind::kFromBelow, std::move(envelope));
    for (Envelope& envelope : down_) {
      const int peer = addresses_.at(envelope.peer);
      const int next_hop = nodes_[peer].uplink == index ? peer : kTunnel;
      if (next_hop != index) post(index, next_hop, Kind::kFromAbove, std::move(envelope));
    }
    up_.clear();
    down_.clear();
  }

  void step_group(int index) {
    Node& node = nodes_[index];
    if (auto chore = node.busy ? std::nullopt : node.group->next_chore()) {
      node.chore = std::move(*chore);
      node.busy = true;
      const auto* task = std::get_if<GroupClient::Run>(&node.chore);
      schedule(dice_.up_to(node.slowness * (task != nullptr ? task->units.size() : 1)), Kind::kChoreDone,
               index);
    }
    node.group->advance(now_, up_);
  }

  void finish_group_chore(Node& node) {
    node.busy = false;
    if (const auto* job = std::get_if<GroupClient::Prepare>(&node.chore)) {
      node.blob = hash_of(job->blobs.at(0).view)[0];
      node.input = 0;
      node.shard = {};
      node.group->prepared();
    } else if (const auto* task = std::get_if<GroupClient::Run>(&node.chore)) {
      if (task->input) node.input = hash_of(task->input->view)[0];
      if (node.flaw == Flaw::kThrows && dice_.chance(0.7)) return node.group->failed("broken");
      ByteWriter words;
      for (std::uint32_t unit = task->units.first; unit < task->units.last; ++unit)
        words.put(unit_value(node.blob + (node.flaw == Flaw::kLies ? 1 : 0), node.input, unit));
      const Buffer result = Buffer::adopt(words.take());
      node.group->finished(BlobRef::of(result.view), result);
    } else if (const auto* stream = std::get_if<GroupClient::OpenStream>(&node.chore)) {
      const auto job = ByteReader(stream->start.view).get<JobId>();
      if (std::exchange(node.streamed_job, job) != job) node.streams.clear();
      node.streams.push_back({std::uint32_t(stream->id), 0});
      if (!stream_ids_.insert(stream->id).second) run_.violation = "two streams have one id";
    } else if (std::holds_alternative<GroupClient::Collect>(node.chore)) {
      if (node.flaw == Flaw::kThrows && dice_.chance(0.3)) return node.group->failed("broken");
      ByteWriter parcel;
      for (int count = dice_.below(4); count > 0; --count, ++node.streams.back().number)
        parcel.put(node.streams.back());
      node.group->collected(parcel.take());
    } else if (const auto* step = std::get_if<GroupClient::TakeStep>(&node.chore)) {
      take_step(node, *step);
    }
  }

  void take_step(Node& node, const GroupClient::TakeStep& step) {
    if (node.flaw == Flaw::kThrows && dice_.chance(0.3)) return node.group->failed("broken");
    std::uint64_t sum = node.flaw == Flaw::kLies ? 1 : 0;
    for (const Buffer& piece : step.pieces) sum += hash_of(piece.view)[0];
    std::optional<StepYield> yield =
        node.shard.take_step(ByteReader(step.program.view).get<ToyProgram>(), sum, node.id);
    if (!yield) return node.group->failed("it has no shard");
    node.group->answered(NamedBlob(yield->answer.notes),
                         std::vector<NamedBlob>(yield->pieces.begin(), yield->pieces.end()));
  }

  void open_step(ToySolve& solve) {
    const PeerId own = nodes_[kMaster].id;
    const bool is_new = solve.twins.empty() || (solve.yielded == 0 && dice_.chance(0.1));
    if (is_new) {
      solve.twins.clear();
      for (const HolderNews& group : master_->usable_groups(now_)) solve.twins[group.id];
      if (local_work_) solve.twins[own];
      if (solve.twins.empty()) return;
      ++solve.division;
    }
    // Like the upload of a vector, some steps go to one holder only.
    const bool is_for_one = !is_new && solve.yielded == 0 && dice_.chance(0.2);
    const ToyProgram program{solve.division, dice_.next(), is_new ? 1U : 0U,
                             is_for_one ? 0U : dice_.below(3)};
    const std::vector<NamedBlob> own_pieces = std::exchange(solve.own_pieces, {});
    const std::uint64_t inputs = solve.untaken = std::exchange(solve.yielded, 0);
    for (const NamedBlob& piece : own_pieces) solve.untaken -= piece.name.hash[0];
    solve.expected.clear();
    std::vector<Holding> holders;
    for (auto& [id, twin] : solve.twins) {
      if (is_for_one && !holders.empty()) break;
      holders.push_back({id, {0, 1}});
      const StepYield yield = twin.take_step(program, inputs, id).value();
      if (id != own) solve.expected[id] = yield.answer.notes;
      for (const Bytes& piece : yield.pieces) {
        solve.yielded += hash_of(piece)[0];
        if (id == own) solve.own_pieces.emplace_back(piece);
      }
    }
    master_->steps().open(holders, NamedBlob(bytes_of_values(program)), own_pieces, dice_.up_to(2), now_);
    solve.is_open = true;
  }

  void lose_shards(ToySolve& solve, bool is_excused) {
    if (!is_excused && now_ > storm_ends_ + 8 * kSimulatedTuning.lease)
      run_.violation = "a sound group is given up";
    ++run_.losses;
    master_->steps().abandon();
    solve = {.steps_left = solve.steps_left, .division = solve.division};
  }

  // Returns whether another step may be opened.
  bool follow_step(ToySolve& solve) {
    Steps& steps = master_->steps();
    while (const std::optional<Buffer> piece = steps.take_piece()) solve.untaken -= hash_of(piece->view)[0];
    const auto replies = steps.replies();
    if (!replies) {
      const std::optional<Steps::Loss> loss = steps.find_loss(now_);
      if (loss || master_->must_go_on_alone(now_))
        lose_shards(solve, loss && nodes_[addresses_.at(loss->group)].flaw != Flaw::kNone);
      return false;
    }
    for (const auto& [id, reply] : *replies)
      if (std::ranges::count(liars_, id) != 0) {
        master_->reject(id, "g");
        lose_shards(solve, true);
        return false;
      }
    if (solve.untaken != 0) run_.violation = "the master's log lacks a piece";
    for (const auto& [id, expected] : solve.expected)
      if (!std::ranges::equal(replies->at(id).result.view, expected)) run_.violation = "a shard is wrong";
    run_.remote_steps += replies->size();
    solve.is_open = false;
    --solve.steps_left;
    return true;
  }

  void step_resident_job(ToySolve& solve) {
    do {
      if (solve.steps_left == 0) {
        resident_.reset();
        return --jobs_left_ > 0 ? start_job() : void();
      }
      if (!solve.is_open) open_step(solve);
    } while (solve.is_open && follow_step(solve));
  }

  Buffer random_blob() {
    ByteWriter words;
    for (int count = 1 + dice_.below(6); count > 0; --count) words.put(dice_.next());
    return Buffer::adopt(words.take());
  }

  void renew_stream_start() {
    ByteWriter words;
    words.put(streamed_->id);
    words.put_array(random_blob().view);
    const Buffer start = Buffer::adopt(words.take());
    master_->set_stream_start(BlobRef::of(start.view), start);
  }

  void start_streamed_job() {
    resident_.reset();
    if (!streamed_) streamed_ = {dice_.next() | 1, random_blob(), now_ + dice_.up_to(45), {}};
    master_->start_job({streamed_->id, "toy", {BlobRef::of(streamed_->blob.view)}}, {streamed_->blob},
                       local_work_ ? 1 : 0);
    renew_stream_start();
    batches_taken_.clear();
  }

  void store(const MasterClient::Arrival& arrival) {
    const Delivery& delivery = arrival.delivery;
    if (std::ranges::count(liars_, delivery.group) != 0) return master_->distrust(delivery.group);
    if (!batches_taken_.emplace(delivery.group, delivery.batch.number).second)
      run_.violation = "a master takes a batch twice";
    for (ByteView rest = arrival.data.view; !rest.empty(); rest = rest.subspan(sizeof(StreamRecord))) {
      const auto record = ByteReader(rest).get<StreamRecord>();
      std::uint32_t& stored = streamed_->stored[record.stream];
      if (record.number > stored) run_.violation = "a record is lost";
      ++(record.number == stored ? run_.stored_records : run_.repeated_records);
      stored = std::max(stored, record.number + 1);
    }
    master_->stored(delivery);
    if (now_ > storm_ends_ || !dice_.chance(0.05)) return;
    nodes_[kMaster].cut_until =
        std::max(nodes_[kMaster].cut_until, now_ + 0.01);  // before the receipt leaves
    schedule(0, Kind::kFault, kMaster);
  }

  bool is_all_stored() {
    return std::ranges::all_of(nodes_, [&](const Node& node) {
      return node.id == 0 || node.flaw != Flaw::kNone || node.streamed_job != streamed_->id ||
             std::ranges::all_of(node.streams, [&](StreamRecord next) {
               return streamed_->stored[next.stream] == next.number;
             });
    });
  }

  // Unlike a real master it waits for groups that are cut off, so a record that never comes is a hang.
  void step_streamed_job() {
    for (const MasterClient::Arrival& arrival : master_->arrivals()) store(arrival);
    if (dice_.chance(0.02)) renew_stream_start();
    if (now_ < streamed_->closes_at) return;
    master_->close_stream();
    if (!master_->is_drained(now_)) return;
    if (is_all_stored()) {
      streamed_.reset();
      if (--jobs_left_ > 0) start_job();
    } else if (streamed_->closes_at > storm_ends_ + 3 * kSimulatedTuning.lease) {
      run_.violation = "a stream is called drained while a group has more";
    }
  }

  void start_job() {
    if (streamed_ || dice_.chance(0.25)) return start_streamed_job();
    const Buffer blob = random_blob();
    blob_ = hash_of(blob.view)[0];
    master_->start_job({dice_.next() | 1, "toy", {BlobRef::of(blob.view)}}, {blob}, local_work_ ? 1 : 0);
    rounds_left_ = 2 + dice_.below(5);
    resident_.reset();
    if (dice_.chance(0.4)) return open_round();
    resident_ = {.steps_left = 3 + dice_.below(20)};
    master_->begin_steps(1000);
  }

  void open_round() {
    assigned_.assign(1 + dice_.below(8), false);
    std::vector<std::uint64_t> offsets(assigned_.size() + 1);
    for (std::size_t unit = 0; unit < offsets.size(); ++unit) offsets[unit] = 8 * unit;
    const Buffer input = random_blob();
    input_ = hash_of(input.view)[0];
    master_->open_round(std::move(offsets), BlobRef::of(input.view), input);
  }

  void assign(std::uint32_t unit, std::uint64_t value) {
    if (assigned_.at(unit)) run_.violation = fmt::format("unit {} is assigned twice", unit);
    if (value != unit_value(blob_, input_, unit)) run_.violation = fmt::format("unit {} is wrong", unit);
    assigned_[unit] = true;
  }

  // Only a liar's results are rejected, so that the master's check cannot hide a fault of the protocol.
  void take(const MasterClient::Check& check) {
    if (std::ranges::count(liars_, check.offer.group) != 0) return master_->reject(check.offer.group, "g");
    for (const UnitRange units : master_->accept(check.offer).ranges)
      for (std::uint32_t unit = units.first; unit < units.last; ++unit, ++run_.remote_units)
        assign(unit, ByteReader(check.data.view.subspan(8 * (unit - check.offer.task.units.first)))
                         .get<std::uint64_t>());
  }

  void step_master() {
    Node& node = nodes_[kMaster];
    if (streamed_) step_streamed_job();
    if (resident_ && !streamed_ && master_->failure().empty()) step_resident_job(*resident_);
    if (jobs_left_ == 0) return;
    while (!streamed_ && !resident_ && !node.busy && master_->failure().empty()) {
      if (master_->round_is_done()) {
        if (std::ranges::count(assigned_, false) != 0) run_.violation = "a unit is lost";
        if (--rounds_left_ == 0 && --jobs_left_ == 0) return;
        rounds_left_ == 0 ? start_job() : open_round();
        if (resident_) break;
      }
      const auto chore = master_->next_chore(now_);
      if (!chore) break;
      if (const auto* check = std::get_if<MasterClient::Check>(&*chore)) {
        take(*check);
      } else {
        computing_ = std::get<MasterClient::Compute>(*chore).units;
        node.busy = true;
        schedule(dice_.up_to(node.slowness * computing_.size()), Kind::kChoreDone, kMaster);
      }
    }
    if (!master_->failure().empty()) return fail_job();
    master_->advance(now_, up_);
  }

  void fail_job() {
    const bool excused = damage_ > 0 || crashes_ >= 5 || std::ranges::any_of(nodes_, [](const Node& node) {
                           return node.flaw != Flaw::kNone;
                         });
    if (!excused) run_.violation = "the job failed for no reason: " + master_->failure();
    ++run_.job_failures;
    up_.push_back({std::exchange(nodes_[kMaster].id, 0), Goodbye{}});
    schedule(1, Kind::kStart, kMaster);
  }

  void finish_master_chore() {
    nodes_[kMaster].busy = false;
    for (std::uint32_t unit = computing_.first; unit < computing_.last; ++unit)
      assign(unit, unit_value(blob_, input_, unit));
    master_->computed();
  }

  void check_that_the_job_is_freed() {
    nodes_[kMaster].id = 0;
    for (const Seconds end = std::max(now_, storm_ends_) + 5 * kSimulatedTuning.lease; now_ < end;)
      handle_next_event();
    if (const Status status = queue_->status(now_); !status.jobs.empty() || status.stored_bytes != 0)
      run_.violation = "a job outlives its master";
  }

  Dice dice_;
  Seconds now_ = 0, storm_ends_ = 0;
  double loss_ = 0, repetition_ = 0, damage_ = 0;
  bool has_tunnel_ = false, local_work_ = false;
  std::priority_queue<Event> events_;
  std::vector<Envelope> letters_;
  std::vector<std::size_t> free_letters_;
  Mail up_, down_;
  std::vector<Node> nodes_;
  std::map<PeerId, int> addresses_;
  std::vector<PeerId> liars_;
  std::optional<Queue> queue_;
  std::optional<Relay> relay_;
  std::optional<MasterClient> master_;
  int jobs_left_ = 0, rounds_left_ = 0, crashes_ = 0;
  std::uint64_t blob_ = 0, input_ = 0;
  std::vector<bool> assigned_;
  UnitRange computing_;
  std::optional<StreamedJob> streamed_;
  std::optional<ToySolve> resident_;
  std::set<std::uint64_t> stream_ids_;
  std::set<std::pair<PeerId, std::uint64_t>> batches_taken_;
  SimulatedRun run_;
};

}  // namespace

SimulatedRun simulate(std::uint64_t seed) {
  try {
    return World(seed).run();
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

}  // namespace sigmaq
