#include "common/protocol/codec.h"

#include <fmt/format.h>

#include <cmath>
#include <concepts>
#include <tuple>

#define MSGPACK_NO_BOOST
#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/sbuffer.hpp>
#include <msgpack/type.hpp>
#include <msgpack/unpack.hpp>

namespace sigmaq {
namespace {

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// The wire format: each structure is a MessagePack array of these fields.
auto fields(Is<Hash> auto& m) { return std::tie(m[0], m[1]); }
auto fields(Is<UnitRange> auto& m) { return std::tie(m.first, m.last); }
auto fields(Is<UnitSet> auto& m) { return std::tie(m.ranges); }
auto fields(Is<BlobRef> auto& m) { return std::tie(m.hash, m.size); }
auto fields(Is<JobSpec> auto& m) { return std::tie(m.id, m.kind, m.blobs); }
auto fields(Is<RoundSpec> auto& m) { return std::tie(m.number, m.units, m.input, m.result_bytes, m.missing); }
auto fields(Is<Task> auto& m) { return std::tie(m.id, m.job, m.round, m.units, m.input, m.pieces); }
auto fields(Is<Piece> auto& m) { return std::tie(m.units, m.result); }
auto fields(Is<Activity> auto& m) { return std::tie(m.phase, m.task, m.pieces); }
auto fields(Is<Offer> auto& m) { return std::tie(m.task, m.result, m.group, m.host); }
auto fields(Is<Batch> auto& m) { return std::tie(m.job, m.number, m.data); }
auto fields(Is<Delivery> auto& m) { return std::tie(m.group, m.batch); }
auto fields(Is<Receipt> auto& m) { return std::tie(m.group, m.number); }
auto fields(Is<StreamSpec> auto& m) { return std::tie(m.start, m.open, m.receipts, m.progress); }
auto fields(Is<StreamNews> auto& m) { return std::tie(m.deliveries, m.threads, m.drained, m.stopping); }
auto fields(Is<StreamOrder> auto& m) { return std::tie(m.start, m.open, m.stored); }
auto fields(Is<Resources> auto& m) { return std::tie(m.threads, m.memory); }
auto fields(Is<Holding> auto& m) { return std::tie(m.holder, m.share); }
auto fields(Is<StepInput> auto& m) { return std::tie(m.piece, m.holder); }
auto fields(Is<StepSpec> auto& m) {
  return std::tie(m.number, m.bytes_of_pieces, m.holders, m.program, m.inputs);
}
auto fields(Is<StepOrder> auto& m) { return std::tie(m.number, m.program, m.inputs); }
auto fields(Is<Answer> auto& m) { return std::tie(m.number, m.result, m.pieces, m.error); }
auto fields(Is<HolderNews> auto& m) {
  return std::tie(m.id, m.host, m.seats, m.is_prepared, m.seconds, m.answer);
}
auto fields(Is<StepNews> auto& m) { return std::tie(m.number, m.knows_all, m.groups); }
auto fields(Is<MasterReport> auto& m) {
  return std::tie(m.sequence, m.host, m.title, m.threads, m.job, m.round, m.activity, m.distrusted,
                  m.seconds_left, m.stream, m.step);
}
auto fields(Is<MasterOrder> auto& m) {
  return std::tie(m.job, m.helpers, m.queued, m.task, m.offers, m.troubles, m.failure, m.stream, m.step);
}
auto fields(Is<GroupReport> auto& m) {
  return std::tie(m.sequence, m.host, m.ranks, m.threads, m.job, m.prepared, m.refusal, m.activity,
                  m.tasks_done, m.streaming, m.batch, m.seats, m.answer);
}
auto fields(Is<GroupOrder> auto& m) { return std::tie(m.job, m.task, m.stream, m.step); }
auto fields(Is<TunnelReport> auto& m) { return std::tie(m.host, m.cached_bytes, m.served_bytes); }
auto fields(Is<GetChunk> auto& m) { return std::tie(m.blob, m.index); }
auto fields(Is<Chunk> auto& m) { return std::tie(m.blob, m.index); }
auto fields(Is<Goodbye> auto& m) { return std::tie(m.lost); }
auto fields(Is<Traffic> auto& m) { return std::tie(m.sent, m.received); }
auto fields(Is<PeerStatus> auto& m) { return std::tie(m.id, m.host, m.last_contact, m.traffic); }
auto fields(Is<StreamStatus> auto& m) { return std::tie(m.progress, m.threads); }
auto fields(Is<JobStatus> auto& m) {
  return std::tie(m.master, m.title, m.state, m.round, m.units, m.units_done, m.units_queued, m.seconds,
                  m.round_seconds_left, m.seconds_left, m.stream);
}
auto fields(Is<GroupStatus> auto& m) {
  return std::tie(m.peer, m.ranks, m.threads, m.state, m.units, m.units_per_second, m.tasks_done);
}
auto fields(Is<TunnelStatus> auto& m) { return std::tie(m.peer, m.cached_bytes, m.served_bytes); }
auto fields(Is<Status> auto& m) {
  return std::tie(m.jobs, m.groups, m.tunnels, m.group_count, m.groups_lost, m.stored_bytes,
                  m.refused_messages);
}
auto fields(Is<Envelope> auto& m) { return std::tie(m.peer, m.traffic, m.enclosed, m.message); }

bool is_valid(const auto& /*any*/) { return true; }
bool is_valid(double number) { return std::isfinite(number) && number >= 0; }
bool is_valid(const std::string& text) { return text == printable(text); }
bool is_valid(Phase phase) { return phase <= Phase::kFailed; }
bool is_valid(Signal signal) { return signal <= Signal::kTerminate; }
bool is_valid(const UnitRange& units) { return units.first <= units.last && units.last <= kMostUnits; }
bool is_valid(const BlobRef& blob) { return blob.size <= kMostBlobBytes; }
bool is_valid(const Resources& seat) {
  return seat.threads >= 1 && seat.threads <= kMostThreads * int(kMostListItems);
}
bool is_valid(const StepSpec& step) { return step.bytes_of_pieces <= kMostBlobBytes; }
bool is_valid(const Task& task) { return task.pieces >= 1 && task.pieces <= kMostPieces; }
bool is_valid(const Activity& activity) { return activity.pieces.size() <= activity.task.pieces; }
bool is_valid(const GroupReport& report) { return report.ranks >= 1 && report.threads >= 1; }
bool is_valid(const RoundSpec& round) {
  std::uint32_t next = 0;
  for (const UnitRange range : round.missing.ranges) {
    if (range.first < next || range.size() == 0 || range.last > round.units) return false;
    next = range.last + 1;
  }
  return round.units <= kMostUnits && round.result_bytes <= kMostBlobBytes;
}

template <class T>
concept Structure = requires(T value) {
  fields(value);
};
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>> && !std::same_as<T, Bytes>;
template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
void pack_value(msgpack::packer<msgpack::sbuffer>& out, const T& value) {
  if constexpr (Structure<T>) {
    out.pack_array(std::tuple_size_v<decltype(fields(value))>);
    std::apply([&](const auto&... field) { (pack_value(out, field), ...); }, fields(value));
  } else if constexpr (std::same_as<T, Message>) {
    out.pack_array(2).pack(value.index());
    std::visit([&](const auto& body) { pack_value(out, body); }, value);
  } else if constexpr (List<T>) {
    out.pack_array(value.size());
    for (const auto& item : value) pack_value(out, item);
  } else if constexpr (Optional<T>) {
    value ? pack_value(out, *value) : void(out.pack_nil());
  } else if constexpr (std::is_enum_v<T>) {
    out.pack(std::uint8_t(value));
  } else {
    out.pack(value);
  }
}

std::span<const msgpack::object> items_of(const msgpack::object& in, std::optional<std::size_t> count = {}) {
  if (in.type != msgpack::type::ARRAY || in.via.array.size != count.value_or(in.via.array.size))
    throw MalformedMessage("a message has the wrong fields");
  return {in.via.array.ptr, in.via.array.size};
}

template <class T>
void unpack_value(const msgpack::object& in, T& value) {
  if constexpr (Structure<T>) {
    auto item = items_of(in, std::tuple_size_v<decltype(fields(value))>).begin();
    std::apply([&](auto&... field) { (unpack_value(*item++, field), ...); }, fields(value));
  } else if constexpr (std::same_as<T, Message>) {
    const auto items = items_of(in, 2);
    if (!emplace_alternative(value, items[0].as<std::size_t>()))
      throw MalformedMessage("a message is of no known type");
    std::visit([&](auto& body) { unpack_value(items[1], body); }, value);
  } else if constexpr (List<T>) {
    for (const auto& item : items_of(in)) unpack_value(item, value.emplace_back());
  } else if constexpr (Optional<T>) {
    if (!in.is_nil()) unpack_value(in, value.emplace(typename T::value_type{}));
  } else if constexpr (std::is_enum_v<T>) {
    value = T(in.as<std::uint8_t>());
  } else {
    in.convert(value);
  }
  if (!is_valid(std::as_const(value))) throw MalformedMessage("a message holds a value that is out of range");
}

Envelope unpack_header(ByteView header) {
  constexpr std::size_t kMostDepth = 12;
  const msgpack::unpack_limit limit(kMostListItems, 0, kMostTextBytes, kMostEnclosedBytes, 0, kMostDepth);
  std::size_t offset = 0;
  const auto next = [&] {
    return msgpack::unpack(reinterpret_cast<const char*>(header.data()), header.size(), offset, nullptr,
                           nullptr, limit);
  };
  if (const auto version = next()->as<std::uint32_t>(); version != kProtocolVersion)
    throw OtherVersion(version);
  Envelope envelope;
  unpack_value(*next(), envelope);
  if (offset != header.size()) throw MalformedMessage("a message has bytes after its end");
  return envelope;
}

}  // namespace

OtherVersion::OtherVersion(std::uint32_t version)
    : MalformedMessage(fmt::format("speaks protocol version {}, and this program speaks version {}: use one "
                                   "release of sigmaq everywhere",
                                   version, kProtocolVersion)) {}

std::string encode_header(const Envelope& envelope) {
  msgpack::sbuffer bytes(512);
  msgpack::packer out(bytes);
  out.pack(kProtocolVersion);
  pack_value(out, envelope);
  return {bytes.data(), bytes.size()};
}

Envelope decode(ByteView header, Buffer data) {
  try {
    Envelope envelope = unpack_header(header);
    if (auto* chunk = std::get_if<Chunk>(&envelope.message)) {
      chunk->data = std::move(data);
    } else if (!data.view.empty()) {
      throw MalformedMessage("a message that is no chunk carries data");
    }
    return envelope;
  } catch (const msgpack::unpack_error& error) {
    throw MalformedMessage(fmt::format("a message cannot be read: {}", error.what()));
  } catch (const msgpack::type_error&) {
    throw MalformedMessage("a message has a field of the wrong type");
  }
}

std::string printable(std::string_view text) {
  std::string line(text.substr(0, kMostTextBytes));
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  return line;
}

}  // namespace sigmaq
