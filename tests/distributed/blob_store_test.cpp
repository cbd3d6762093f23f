#include "common/net/blob_store.h"

#include <gtest/gtest.h>

namespace sigmaq {
namespace {

constexpr Tuning kSmallChunks{.chunk_bytes = 4};

class Transfer : public testing::Test {
 protected:
  Transfer() {
    source.put(name, data);
    sink.keep(name, 1, 100);
  }

  Mail requests_at(Seconds now) {
    Mail requests;
    sink.advance(now, requests);
    return requests;
  }

  Mail answers_to(const Mail& requests) {
    Mail chunks;
    for (const Envelope& request : requests) source.receive(request, 0, chunks);
    return chunks;
  }

  Mail deliver(const Mail& mail) {
    Mail passed_on;
    for (const Envelope& envelope : mail) sink.receive(envelope, 0, passed_on);
    return passed_on;
  }

  Buffer data = Buffer::adopt(Bytes(10, std::byte(5)));
  BlobRef name = BlobRef::of(data.view);
  BlobStore source{kSmallChunks}, sink{kSmallChunks};
};

TEST_F(Transfer, OnlyTheLostChunkIsAskedForAgain) {
  Mail chunks = answers_to(requests_at(0));
  chunks.erase(chunks.begin() + 1);
  deliver(chunks);
  EXPECT_TRUE(requests_at(1).empty());
  const Mail again = requests_at(3);
  EXPECT_TRUE(again == (Mail{{1, GetChunk{name, 1}}}));
  deliver(answers_to(again));
  ASSERT_NE(sink.find(name), nullptr);
  EXPECT_TRUE(*sink.find(name) == data);
}

TEST_F(Transfer, ChunksThatQueueBehindAnotherBlobsAreNotAskedForTwice) {
  const Mail slow_chunks = answers_to(requests_at(0));
  sink.keep({{1, 1}, 4}, 2, 100);
  ASSERT_EQ(requests_at(0).size(), 1U);
  Mail unused;
  for (int second = 1; second <= 3; ++second) {
    sink.receive(slow_chunks.at(second - 1), second, unused);
    EXPECT_TRUE(requests_at(second).empty());
  }
  EXPECT_EQ(requests_at(6).size(), 1U);
}

TEST_F(Transfer, AChunkIsPassedOnBeforeTheBlobIsWhole) {
  EXPECT_TRUE(deliver({{7, GetChunk{name, 0}}}).empty());
  const Mail passed_on = deliver({answers_to(requests_at(0)).front()});
  EXPECT_TRUE(passed_on == (Mail{{7, Chunk{name, 0, data.slice(0, 4)}}}));
}

TEST_F(Transfer, ABlobWithTheWrongHashIsNeverFound) {
  source.put(name, Buffer::adopt(Bytes(10, std::byte(6))));
  deliver(answers_to(requests_at(0)));
  EXPECT_FALSE(sink.is_damaged(name));
  deliver(answers_to(requests_at(0)));
  EXPECT_TRUE(sink.is_damaged(name));
  EXPECT_EQ(sink.find(name), nullptr);
}

TEST_F(Transfer, ChunksThatWereNotAskedForTakeNoMemory) {
  deliver({{1, Chunk{{{1, 1}, 4}, 0, data.slice(0, 4)}}, {1, Chunk{name, 99, data.slice(0, 4)}}});
  EXPECT_EQ(sink.bytes(), name.size);
  EXPECT_TRUE(answers_to({{1, GetChunk{name, 3}}}).empty());
  requests_at(101);
  EXPECT_EQ(sink.bytes(), 0U);
}

}  // namespace
}  // namespace sigmaq
