#pragma once

#include <optional>
#include <span>
#include <vector>
#include <zmq.hpp>

#include "common/protocol/job_file.h"
#include "common/protocol/messages.h"

// Envelopes as ZeroMQ frames: a header, and after a chunk's header its data.
namespace sigmaq {

// Messages taken from one socket before the others and the timers have their turn.
constexpr int kMostMessagesPerTurn = 256;

// One core encrypts one connection, so data is striped over up to this many, by the chunk's index.
constexpr std::size_t kMostLanes = 4;
// 1, 2 or 4, as the cores allow: a program's data connections, and its I/O threads.
int lanes_here();
std::size_t lane_of(const Message& bulk_message);

// A socket with the limits that every connection has. Nothing on it ever blocks.
zmq::socket_t limited_socket(zmq::context_t& context, zmq::socket_type type, const Address& address);
// One that has the keys to connect to `address`.
zmq::socket_t dealer_for(zmq::context_t& context, const JobFile& job_file, const Address& address);
std::string endpoint_of(const Address& address);

// Returns false when the socket's queue is full.
bool send_frame(zmq::socket_t& socket, zmq::message_t frame, bool more);

// Returns the bytes queued, which is 0 when the socket's queue is full.
std::size_t send_envelope(zmq::socket_t& socket, const Envelope& envelope);

// The frames of the next message, or none. Of an overlong message only the first few are kept.
std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket);

// Throws MalformedMessage.
Envelope envelope_from(std::span<zmq::message_t> frames);

}  // namespace sigmaq
