#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "common/protocol/messages.h"

namespace sigmaq {

class MalformedMessage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OtherVersion : public MalformedMessage {
 public:
  explicit OtherVersion(std::uint32_t version);
};

// A chunk's data is not in the header: it travels as a second frame, and is never copied here.
std::string encode_header(const Envelope& envelope);

// Returns a message that is within every limit, or throws MalformedMessage.
Envelope decode(ByteView header, Buffer data = {});

// `text` as one line that a message may carry and a terminal may show.
std::string printable(std::string_view text);

}  // namespace sigmaq
