// An input is a row of headers. Those that the codec accepts go on to the logic of all four programs, and
// what that sends in turn must be acceptable to the codec.
#include <cstdlib>

#include "common/protocol/codec.h"
#include "master/remote/master_client.h"
#include "master/remote/status_report.h"
#include "slave/group_client.h"
#include "taskserver/queue.h"
#include "tests/distributed/sample_messages.h"
#include "tunnel/relay.h"

namespace sigmaq {
namespace {

constexpr std::string_view kSeparator = "\xc1\xc1";  // MessagePack leaves this byte unused
constexpr Tuning kFuzzTuning{.chunk_bytes = 3, .enclosed_bytes = 2, .batch_bytes = 4};
constexpr std::uint64_t kFuzzMemory = 1 << 10;

Envelope decode_header(std::string_view header) { return decode(std::as_bytes(std::span(header))); }

class Programs {
 public:
  Programs() {
    master_.start_job({5, "kind", {}}, {}, 0);
    for (int round = 1; round <= 6; ++round) master_.open_round({0, 0, 0, 0, 0, 0, 0, 0, 3, 8}, {}, {});
    master_.set_stream_start({}, {});
  }

  void hear(Envelope envelope) {
    if (auto* chunk = std::get_if<Chunk>(&envelope.message)) chunk->data = Buffer::adopt(Bytes(3));
    if (const auto* status = std::get_if<Status>(&envelope.message)) {
      status_as_json(*status);
      status_as_text(*status);
    }
    now_ += double(envelope.traffic.sent % 16) / 4;
    Mail out;
    queue_.receive(envelope, now_, out);
    queue_.advance(now_, out);
    out.push_back({1, queue_.status(now_)});
    envelope.traffic.received % 2 == 0 ? relay_.from_below(envelope, now_, out, out)
                                       : relay_.from_above(envelope, now_, out, out);
    relay_.advance(now_, out, out);
    step_group(envelope, out);
    master_.receive(envelope, now_, out);
    if (const auto chore = master_.next_chore(now_))
      master_.accept(std::get<MasterClient::Check>(*chore).offer);
    for (const MasterClient::Arrival& arrival : master_.arrivals()) master_.stored(arrival.delivery);
    master_.advance(now_, out);
    for (const Envelope& sent : out)
      if (!is_bulk(sent.message) && decode_header(encode_header(sent)) != sent) std::abort();
  }

 private:
  void step_group(const Envelope& envelope, Mail& out) {
    group_.receive(envelope, now_, out);
    if (const auto chore = group_.next_chore()) {
      if (std::holds_alternative<GroupClient::Prepare>(*chore)) group_.prepared();
      if (std::holds_alternative<GroupClient::Run>(*chore)) group_.finished({}, {});
      if (std::holds_alternative<GroupClient::Collect>(*chore)) group_.collected(Bytes(3));
    }
    group_.advance(now_, out);
  }

  Seconds now_ = 0;
  Queue queue_{0, kFuzzMemory, kFuzzTuning};
  Relay relay_{30, "host", kFuzzMemory, kFuzzTuning};
  GroupClient group_{30, "host", 1, 1, kFuzzMemory, kFuzzTuning};
  MasterClient master_{30, "host", "title", kFuzzTuning};
};

}  // namespace
}  // namespace sigmaq

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

// Now and then it appends a sound message, so it needs no corpus.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  if (seed % 8 != 0) return LLVMFuzzerMutate(data, size, capacity);
  const sigmaq::Mail samples = sigmaq::sample_messages();
  sigmaq::Envelope sample = samples[(seed >> 3) % samples.size()];
  sample.peer += (seed >> 12) % 3;
  const std::string more = std::string(sigmaq::kSeparator) + sigmaq::encode_header(sample);
  return size + more.copy(reinterpret_cast<char*>(data + size), capacity - size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sigmaq::Programs programs;
  for (std::string_view rest(reinterpret_cast<const char*>(data), size); !rest.empty();) {
    const std::string_view header = rest.substr(0, rest.find(sigmaq::kSeparator));
    rest.remove_prefix(std::min(rest.size(), header.size() + sigmaq::kSeparator.size()));
    std::optional<sigmaq::Envelope> envelope;
    try {
      envelope = sigmaq::decode_header(header);
    } catch (const sigmaq::MalformedMessage&) {
      continue;
    }
    programs.hear(std::move(*envelope));
  }
  return 0;
}
