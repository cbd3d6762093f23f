#include "common/net/hub.h"

#include <netdb.h>

#include <array>
#include <map>

#include "common/net/wire.h"
#include "common/protocol/codec.h"
#include "common/support/errors.h"
#include "common/support/stopwatch.h"

namespace sigmaq {
namespace {

constexpr const char* kAdmittedUser = "job-file-holder";

// libzmq listens only on numbers and interface names.
Address numeric_address(Address address) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (address.host == "*" || getaddrinfo(address.host.c_str(), nullptr, &hints, &found) != 0) return address;
  std::array<char, NI_MAXHOST> number{};
  getnameinfo(found->ai_addr, found->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  freeaddrinfo(found);
  return {number.data(), address.port};
}

bool was_admitted(const zmq::message_t& frame) {
  const char* user = zmq_msg_gets(frame.handle(), "User-Id");
  return user != nullptr && std::string_view(user) == kAdmittedUser;
}

}  // namespace

class Hub::State {
 public:
  struct Route {
    std::string control;
    std::array<std::string, kMostLanes> bulk;
    Seconds heard_at = 0;
    bool asked_to_stop = false;
  };

  void listen(const Address& wanted) {
    // A predecessor that was killed a moment ago may still hold the port.
    constexpr Seconds kBindPatience = 0.7;
    for (const Stopwatch watch;
         zmq_bind(router.handle(), endpoint_of(numeric_address(wanted)).c_str()) != 0;) {
      if (errno != EADDRINUSE || watch.seconds() > kBindPatience)
        throw InputError("cannot listen on {}: {}; choose another address with {}", wanted.text(),
                         errno == ENODEV ? "it is not an address of this machine" : zmq_strerror(errno),
                         Setting{"listen"});
      wait_for_input({}, kTick);
    }
    const std::string endpoint = router.get(zmq::sockopt::last_endpoint);
    address = {wanted.host, std::uint16_t(std::stoi(endpoint.substr(endpoint.rfind(':') + 1)))};
  }

  // ZAP, RFC 27: version, request, domain, address, identity, mechanism, key.
  void answer_authentication(Seconds now) {
    for (int turn = 0; turn < kMostMessagesPerTurn; ++turn) {
      const auto request = receive_frames(authenticator);
      if (request.empty()) return;
      const bool admitted = request.size() == 7 && request[5].to_string_view() == "CURVE" &&
                            request[6].to_string_view() == allowed_key;
      if (!admitted)
        refuse(fmt::format("{} has the wrong key", printable(request.at(3).to_string_view())), now);
      const std::array<std::string, 6> reply = {
          "1.0", request.at(1).to_string(), admitted ? "200" : "400", "", admitted ? kAdmittedUser : "", ""};
      for (const auto& part : reply) send_frame(authenticator, zmq::message_t(part), &part != &reply.back());
    }
  }

  void take(std::vector<zmq::message_t> frames, Seconds now, Mail& mail) {
    const std::string connection = frames[0].to_string();
    try {
      if (frames.size() < 2 || !was_admitted(frames[1])) throw MalformedMessage("a peer was not admitted");
      Envelope envelope = envelope_from(std::span(frames).subspan(1));
      if (routes.size() >= kMostPeers && !routes.contains(envelope.peer))
        throw MalformedMessage(fmt::format("there are already {} peers", kMostPeers));
      Route& route = routes[envelope.peer];
      (is_bulk(envelope.message) ? route.bulk.at(lane_of(envelope.message)) : route.control) = connection;
      route.heard_at = now;
      route.asked_to_stop |= is_signal(envelope.message, Signal::kStop);
      mail.push_back(std::move(envelope));
    } catch (const OtherVersion& error) {
      refuse(fmt::format("a peer {}", error.what()), now);
      deliver(connection, {0, Signal::kAlive});  // from which the peer learns our version
    } catch (const MalformedMessage& error) {
      refuse(error.what(), now);
    }
  }

  // Returns false when the connection has closed.
  bool deliver(const std::string& connection, const Envelope& envelope) {
    try {
      if (send_frame(router, zmq::message_t(connection), true)) send_envelope(router, envelope);
      return true;
    } catch (const zmq::error_t& error) {
      if (error.num() != EHOSTUNREACH) throw;
      return false;
    }
  }

  void refuse(std::string_view why, Seconds now) {
    constexpr Seconds kQuietTime = 10;  // or a flood would fill the log
    ++refused;
    if (now < quiet_until) return;
    quiet_until = now + kQuietTime;
    monitor.note({"refused: {}", why});
  }

  void forget_silent_peers(Seconds now) {
    if (now < next_sweep) return;
    next_sweep = now + 1;
    std::erase_if(routes,
                  [&](const auto& route) { return now - route.second.heard_at > 2 * Tuning().lease; });
  }

  Monitor monitor;
  zmq::context_t context{lanes_here()};
  zmq::socket_t authenticator;
  zmq::socket_t router;
  std::string allowed_key = std::string(32, '\0');
  Address address;
  std::map<PeerId, Route> routes;
  Mail goodbyes;
  std::uint64_t refused = 0;
  Seconds quiet_until = 0;
  Seconds next_sweep = 0;
  Seconds latest = 0;
};

Hub::Hub(const Address& listen, const KeyPair& server, const std::string& client_key, Monitor monitor)
    : state_(std::make_unique<State>()) {
  state_->monitor = std::move(monitor);
  zmq_z85_decode(reinterpret_cast<std::uint8_t*>(state_->allowed_key.data()), client_key.c_str());
  // Without this handler CURVE would admit any client, so it is there before the port opens.
  state_->authenticator = zmq::socket_t(state_->context, zmq::socket_type::rep);
  state_->authenticator.set(zmq::sockopt::linger, 0);
  state_->authenticator.bind("inproc://zeromq.zap.01");

  zmq::socket_t& router = state_->router = limited_socket(state_->context, zmq::socket_type::router, listen);
  constexpr int kZapEnforceDomain = 93;  // zmq.h names it only among its drafts
  const int enforce = 1;
  zmq_setsockopt(router.handle(), kZapEnforceDomain, &enforce, sizeof enforce);
  router.set(zmq::sockopt::zap_domain, "sigmaq");
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, server.secret_key);
  router.set(zmq::sockopt::router_mandatory, true);
  router.set(zmq::sockopt::backlog, 4096);
  state_->listen(listen);
}

Hub::~Hub() = default;

const Address& Hub::address() const { return state_->address; }
std::vector<SocketHandle> Hub::sockets() const {
  return {state_->router.handle(), state_->authenticator.handle()};
}
std::uint64_t Hub::refused_messages() const { return state_->refused; }

Mail Hub::receive(Seconds now) {
  state_->latest = now;
  state_->answer_authentication(now);
  state_->forget_silent_peers(now);
  Mail mail = std::exchange(state_->goodbyes, {});
  for (int turn = 0; turn < kMostMessagesPerTurn; ++turn) {
    auto frames = receive_frames(state_->router);
    if (frames.empty()) break;
    state_->take(std::move(frames), now, mail);
  }
  return mail;
}

void Hub::send(const Envelope& envelope) {
  const auto place = state_->routes.find(envelope.peer);
  if (place == state_->routes.end()) return;
  const State::Route& route = place->second;
  if (std::holds_alternative<Chunk>(envelope.message)) {
    const std::string& lane = route.bulk.at(lane_of(envelope.message));
    if (!lane.empty()) state_->deliver(lane, envelope);
  } else if (!route.control.empty() && !state_->deliver(route.control, envelope)) {
    state_->goodbyes.push_back({envelope.peer, Goodbye{.lost = true}});
    state_->routes.erase(place);
  }
}

void Hub::dismiss_peers(Seconds linger) {
  constexpr Seconds kLongestWait = 4;
  const Seconds start = state_->latest;
  const Stopwatch watch;
  for (Seconds told_at = -kTick; watch.seconds() < kLongestWait; wait_for_input(sockets(), kTick)) {
    receive(start + watch.seconds());
    if (watch.seconds() - told_at < kTick) continue;
    told_at = watch.seconds();
    bool anyone_left = false;
    for (const auto& [peer, route] : state_->routes)
      if (!route.control.empty() && state_->deliver(route.control, {peer, Signal::kTerminate}))
        anyone_left |= !route.asked_to_stop;
    if (!anyone_left && told_at >= linger) return;
  }
}

}  // namespace sigmaq
