#include <gmock/gmock.h>

#include <bitset>
#include <random>

#include "common/protocol/codec.h"
#include "common/protocol/job_file.h"
#include "common/support/errors.h"
#include "tests/distributed/sample_messages.h"

namespace sigmaq {
namespace {

Envelope decode_text(const std::string& header, Buffer data = {}) {
  return decode(std::as_bytes(std::span(header)), std::move(data));
}

TEST(Codec, EveryTypeOfMessageComesBackAsItWasSent) {
  ASSERT_EQ(sample_messages().size(), std::variant_size_v<Message>);
  for (const Envelope& sent : sample_messages()) {
    const auto* chunk = std::get_if<Chunk>(&sent.message);
    EXPECT_TRUE(decode_text(encode_header(sent), chunk != nullptr ? chunk->data : Buffer()) == sent)
        << sent.message.index();
  }
}

TEST(Codec, AMessageThatIsCutShortOrRunsOnIsRefused) {
  for (const Envelope& sent : sample_messages()) {
    const std::string header = encode_header(sent);
    for (std::size_t size = 0; size < header.size(); ++size)
      EXPECT_THROW(decode_text(header.substr(0, size)), MalformedMessage);
    EXPECT_THROW(decode_text(header + '\0'), MalformedMessage);
  }
}

TEST(Codec, ValuesOutOfRangeAreRefused) {
  const auto round_with = [](UnitSet missing) {
    MasterReport report;
    report.round = {1, 10, {}, 80, std::move(missing)};
    return report;
  };
  const std::vector<Message> bad = {Signal(9),
                                    round_with({{{5, 11}}}),
                                    round_with({{{5, 4}}}),
                                    round_with({{{4, 6}, {1, 2}}}),
                                    GetChunk{{{}, kMostBlobBytes + 1}, 0},
                                    GroupReport{1, "host", 1, 0, 0, false, "", {}, 0},
                                    TunnelReport{"\033[2J", 0, 0},
                                    TunnelReport{std::string(kMostTextBytes + 1, 'x'), 0, 0},
                                    GroupOrder{{1, "kind", std::vector<BlobRef>(kMostListItems + 1)}, {}}};
  EXPECT_NO_THROW(decode_text(encode_header({1, round_with({{{1, 2}, {4, 10}}})})));
  for (const Message& message : bad) EXPECT_THROW(decode_text(encode_header({1, message})), MalformedMessage);
}

TEST(Codec, AnotherVersionIsNamedWhateverFollowsIt) {
  EXPECT_THAT([] { decode_text("\x07 anything"); },
              testing::ThrowsMessage<OtherVersion>(testing::HasSubstr("version 7")));
}

TEST(UnitSet, AgreesWithASetOfBits) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    UnitSet units = UnitSet::all(40);
    std::bitset<40> bits = ~std::bitset<40>();
    for (int step = 0; step < 12; ++step) {
      const auto first = std::uint32_t(random() % 34), size = std::uint32_t(random() % 7);
      const std::bitset<40> mask(((1ULL << size) - 1) << first);
      ASSERT_EQ(units.intersects({first, first + size}), (bits & mask).any());
      ASSERT_EQ(units.within({first, first + size}).count(), (bits & mask).count());
      units.remove({first, first + size});
      ASSERT_EQ(units.count(), (bits &= ~mask).count());
    }
  }
}

JobFile sample_job_file() {
  return {{"node-1", 5555}, {"0.0.0.0", 5555}, KeyPair::generate(), KeyPair::generate()};
}

TEST(JobFile, IsReadAlsoAfterAnEditorHasSavedIt) {
  const JobFile written = sample_job_file();
  std::string text = "\xef\xbb\xbf";
  for (const char letter : format_job_file(written)) text += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_TRUE(parse_job_file(text, "run.job") == written);
}

TEST(JobFile, OfVersionOneStaysReadable) {
  // The key pair is the example in zmq_curve(7).
  const JobFile read = parse_job_file(R"({"format": "sigmaq-job", "version": 1, "address": "[::1]:80",
      "listen": "*:80", "server_key": "JTKVSB%%)wK0E.X)V>+}o?pNmC{O&4W4b!Ni{Lh6",
      "client_key": "D:)Q[IlAW!ahhC2ac:9*A}h:p?([4%wOTJ%JR%cs"})",
                                      "run.job");
  EXPECT_EQ(read.address.text(), "[::1]:80");
  EXPECT_EQ(read.server.public_key, "rq:rM>}U?@Lns47E1%kR.o@n%FcmmsL/@{H8]yf7");
}

TEST(JobFile, DamageIsNamedWithoutQuotingAKey) {
  const JobFile written = sample_job_file();
  const std::string text = format_job_file(written);
  const std::size_t key = text.find(written.client.secret_key);
  for (const std::string& damaged : {text.substr(0, key + 20), std::string(text).erase(key + 20, 1),
                                     std::string(text).replace(text.find(": 1"), 3, ": 2")})
    EXPECT_THAT(
        [&] { parse_job_file(damaged, "run.job"); },
        testing::ThrowsMessage<InputError>(testing::AllOf(
            testing::StartsWith("run.job: "), testing::Not(testing::HasSubstr(text.substr(key, 10))))));
}

TEST(Address, NeedsAHostAndAPortInRange) {
  EXPECT_EQ(Address::parse("login.example:65535").port, 65535);
  for (const char* text : {"", "host", ":1", "host:", "host:65536", "host:-1", "host:1x", "a;b:1", "::1:5"})
    EXPECT_THROW(Address::parse(text), InputError) << text;
}

}  // namespace
}  // namespace sigmaq
