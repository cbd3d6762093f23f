#include "common/net/wire.h"

#include <atomic>
#include <bit>
#include <system_error>

#include "common/net/process.h"
#include "common/protocol/codec.h"
#include "common/support/resources.h"

namespace sigmaq {
namespace {

// A signal must not tear a message between its frames.
auto despite_signals(const auto& call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

ByteView view_of(const zmq::message_t& frame) { return {frame.data<std::byte>(), frame.size()}; }

// Keeps a frame's bytes alive until libzmq's I/O thread is done with them. The flag repeats the ordering that
// libzmq's queue gives, where ThreadSanitizer can see it.
struct Loan {
  Buffer data;
  std::atomic<bool> lent = false;
};

zmq::message_t frame_sharing(const Buffer& data) {
  auto* loan = new Loan{data};
  loan->lent.store(true, std::memory_order_release);
  const auto repay = [](void* /*bytes*/, void* hint) {
    if (static_cast<Loan*>(hint)->lent.load(std::memory_order_acquire)) delete static_cast<Loan*>(hint);
  };
  return {const_cast<std::byte*>(data.view.data()), data.view.size(), repay, loan};
}

}  // namespace

zmq::socket_t limited_socket(zmq::context_t& context, zmq::socket_type type, const Address& address) {
  constexpr int kCurveOverhead = 64;
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::ipv6, address.host.starts_with('['));
  socket.set(zmq::sockopt::maxmsgsize, std::int64_t(kMostFrameBytes + kCurveOverhead));
  socket.set(zmq::sockopt::rcvhwm, 32);
  socket.set(zmq::sockopt::sndhwm, 4096);
  socket.set(zmq::sockopt::handshake_ivl, 10'000);
  socket.set(zmq::sockopt::tcp_maxrt, 20'000);
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 10);
  return socket;
}

zmq::socket_t dealer_for(zmq::context_t& context, const JobFile& job_file, const Address& address) {
  zmq::socket_t socket = limited_socket(context, zmq::socket_type::dealer, address);
  socket.set(zmq::sockopt::curve_serverkey, job_file.server.public_key);
  socket.set(zmq::sockopt::curve_publickey, job_file.client.public_key);
  socket.set(zmq::sockopt::curve_secretkey, job_file.client.secret_key);
  socket.set(zmq::sockopt::connect_timeout, 2000);
  socket.set(zmq::sockopt::reconnect_ivl, 150);
  return socket;
}

int lanes_here() {
  const cpu_set_t cores = cores_of_this_thread();
  return int(std::bit_floor(std::clamp<std::size_t>(CPU_COUNT(&cores), 1, kMostLanes)));
}

std::size_t lane_of(const Message& bulk_message) {
  const auto* chunk = std::get_if<Chunk>(&bulk_message);
  return (chunk != nullptr ? chunk->index : std::get<GetChunk>(bulk_message).index) % kMostLanes;
}

std::string endpoint_of(const Address& address) { return "tcp://" + address.text(); }

bool send_frame(zmq::socket_t& socket, zmq::message_t frame, bool more) {
  const auto flags = zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none);
  return despite_signals([&] { return socket.send(frame, flags); }).has_value();
}

std::size_t send_envelope(zmq::socket_t& socket, const Envelope& envelope) {
  const std::string header = encode_header(envelope);
  const auto* chunk = std::get_if<Chunk>(&envelope.message);
  if (!send_frame(socket, zmq::message_t(header), chunk != nullptr)) return 0;
  if (chunk == nullptr) return header.size();
  send_frame(socket, frame_sharing(chunk->data), false);
  return header.size() + chunk->data.view.size();
}

std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket) {
  constexpr std::size_t kMostFramesKept = 8;
  std::vector<zmq::message_t> frames;
  for (bool more = true; more;) {
    zmq::message_t frame;
    if (!despite_signals([&] { return socket.recv(frame, zmq::recv_flags::dontwait); })) break;
    more = frame.more();
    if (frames.size() < kMostFramesKept) frames.push_back(std::move(frame));
  }
  return frames;
}

Envelope envelope_from(std::span<zmq::message_t> frames) {
  if (frames.size() == 1) return decode(view_of(frames[0]));
  if (frames.size() != 2) throw MalformedMessage("a message has too many frames");
  const auto data = std::make_shared<zmq::message_t>(std::move(frames[1]));
  return decode(view_of(frames[0]), {data, view_of(*data)});
}

void wait_for_input(const std::vector<SocketHandle>& sockets, Seconds timeout, int descriptor) {
  std::vector<zmq_pollitem_t> items;
  items.reserve(sockets.size() + 1);
  for (SocketHandle socket : sockets) items.push_back({socket, 0, ZMQ_POLLIN, 0});
  if (descriptor >= 0) items.push_back({nullptr, descriptor, ZMQ_POLLIN, 0});
  if (zmq_poll(items.data(), int(items.size()), long(timeout * 1000)) < 0 && errno != EINTR)
    throw zmq::error_t();
}

}  // namespace sigmaq
