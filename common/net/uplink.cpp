#include "common/net/uplink.h"

#include "common/net/wire.h"
#include "common/protocol/codec.h"
#include "common/support/errors.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

// A cut link leaves connections that look open, and TCP retries them ever more rarely.
constexpr Seconds kRedialAfter = 5;

// A wrong server key and an ssh forward with nothing behind it both close the connection without a reason.
// Only the first has greeted us before.
bool greets_as_zeromq(zmq::context_t& context, const Address& address) {
  zmq::socket_t probe = limited_socket(context, zmq::socket_type::stream, address);
  probe.connect(endpoint_of(address));
  for (const Stopwatch watch; watch.seconds() < 3 * kTick; wait_for_input({probe.handle()}, kTick))
    if (const auto frames = receive_frames(probe); frames.size() == 2 && !frames[1].empty())
      return *frames[1].data<unsigned char>() == 0xff;
  return false;
}

}  // namespace

class Uplink::State {
 public:
  Address address() const { return destination.connect.value_or(job_file->address); }

  void dial(Seconds now) {
    if (address().port == 0 || address().host == "*")
      throw InputError("cannot connect to {}: name one host and one port", address().text());
    hang_up();
    control = dealer_for(context, *job_file, address());
    const std::string events = fmt::format("inproc://events-{}", ++dials);
    zmq_socket_monitor(control.handle(), events.c_str(),
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                           ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                           ZMQ_EVENT_DISCONNECTED);
    monitor = zmq::socket_t(context, zmq::socket_type::pair);
    monitor.connect(events);
    control.connect(endpoint_of(address()));
    for (zmq::socket_t& lane : lanes) {
      lane = dealer_for(context, *job_file, address());
      lane.connect(endpoint_of(address()));
    }
    dialled_at = now;
  }

  // libzmq's I/O thread would block on an event that nobody is there to read.
  void hang_up() {
    if (control) zmq_socket_monitor(control.handle(), nullptr, 0);
  }

  bool follow_job_file(Seconds now) {
    auto latest = read_job_file(destination.job_file);
    read_at = now;
    if (!latest || latest == job_file) return false;
    job_file = std::move(latest);
    failed_handshakes = 0;
    dial(now);
    return true;
  }

  void reject_keys(Seconds now) {
    if (follow_job_file(now)) return;
    throw InputError("{} does not accept the keys in {}: copy the job file of that task server",
                     address().text(), destination.job_file.string());
  }

  void read_events(Seconds now) {
    constexpr int kFailuresToBeSure = 4;
    for (auto event = receive_frames(monitor); !event.empty(); event = receive_frames(monitor)) {
      const auto kind = ByteReader({event[0].data<std::byte>(), event[0].size()}).get<std::uint16_t>();
      answering = false;
      if (kind == ZMQ_EVENT_DISCONNECTED) continue;
      if (kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return reject_keys(now);
      failed_handshakes = kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED ? 0 : failed_handshakes + 1;
      // The failures must also go on after the greeting, which may come from a server that has just started.
      if (failed_handshakes == kFailuresToBeSure / 2 && !greets_as_zeromq(context, address()))
        failed_handshakes = -2 * kFailuresToBeSure;
      if (failed_handshakes < kFailuresToBeSure) continue;
      failed_handshakes = 0;
      if (greets_as_zeromq(context, address())) return reject_keys(now);
    }
  }

  void read_messages(zmq::socket_t& socket, Seconds now, Mail& mail) {
    for (int turn = 0; turn < kMostMessagesPerTurn; ++turn) {
      auto frames = receive_frames(socket);
      if (frames.empty()) return;
      for (const auto& frame : frames) traffic.received += frame.size();
      try {
        mail.push_back(envelope_from(frames));
        if (&socket == &control) heard_at = now;
        answering = true;
      } catch (const OtherVersion& error) {
        throw InputError("{} {}", address().text(), error.what());
      } catch (const MalformedMessage&) {
        // Like a lost message, it is made good by the next.
      }
    }
  }

  Destination destination;
  PeerId id = random_id();
  std::optional<JobFile> job_file;
  zmq::context_t context{lanes_here()};
  zmq::socket_t monitor, control;
  std::vector<zmq::socket_t> lanes = std::vector<zmq::socket_t>(lanes_here());
  Traffic traffic;
  Seconds read_at = 0, dialled_at = 0, heard_at = 0;
  bool answering = false;
  int dials = 0;
  int failed_handshakes = 0;
};

Uplink::Uplink(Destination destination) : state_(std::make_unique<State>()) {
  state_->destination = std::move(destination);
  state_->follow_job_file(0);
}

Uplink::~Uplink() { state_->hang_up(); }

PeerId Uplink::id() const { return state_->id; }
const std::optional<JobFile>& Uplink::job_file() const { return state_->job_file; }

std::vector<SocketHandle> Uplink::sockets() const {
  if (!state_->job_file) return {};
  std::vector<SocketHandle> sockets = {state_->control.handle(), state_->monitor.handle()};
  for (zmq::socket_t& lane : state_->lanes) sockets.push_back(lane.handle());
  return sockets;
}

std::string Uplink::awaited() const {
  if (!state_->job_file) return "the job file " + state_->destination.job_file.string();
  return state_->answering ? "" : "the task server at " + state_->address().text();
}

Mail Uplink::receive(Seconds now) {
  State& state = *state_;
  if (!state.answering && now - state.read_at >= kTick) {
    try {
      state.follow_job_file(now);
    } catch (const InputError&) {
      if (!state.job_file) throw;  // a file system's hiccup must not end a program that has the keys
    }
  }
  Mail mail;
  if (!state.job_file) return mail;
  state.read_events(now);
  state.read_messages(state.control, now, mail);
  for (zmq::socket_t& lane : state.lanes) state.read_messages(lane, now, mail);
  if (now - state.heard_at > Tuning().patience) state.answering = false;
  if (now - std::max(state.heard_at, state.dialled_at) > kRedialAfter) state.dial(now);
  return mail;
}

void Uplink::send(Envelope envelope) {
  if (!state_->job_file) return;
  if (envelope.peer == state_->id) envelope.traffic = state_->traffic;
  auto& lanes = state_->lanes;
  state_->traffic.sent += send_envelope(
      is_bulk(envelope.message) ? lanes[lane_of(envelope.message) % lanes.size()] : state_->control,
      envelope);
}

void Uplink::say_goodbye() {
  if (!state_->answering) return;
  send({state_->id, Goodbye{}});
  state_->control.set(zmq::sockopt::linger, 200);
}

void WaitingNotes::update(const Uplink& uplink, Seconds now, const Monitor& monitor) {
  constexpr Seconds kWorthANote = 0.5;
  if (std::string awaited = uplink.awaited(); awaited != awaited_) {
    if (awaited.empty() && noted_) monitor.note({"the task server answers"});
    awaited_ = std::move(awaited);
    since_ = now;
    noted_ = false;
  }
  if (awaited_.empty() || noted_ || now - since_ < kWorthANote) return;
  monitor.note({"waiting for {}", awaited_});
  noted_ = true;
}

}  // namespace sigmaq
