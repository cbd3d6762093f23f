#include <gtest/gtest.h>

#include <fstream>

#include "common/support/atomic_file.h"
#include "common/support/errors.h"
#include "common/support/resources.h"
#include "tests/support/temporary_folder.h"

namespace sigmaq {
namespace {

ByteView bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

std::string first_word_of(const std::filesystem::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

TEST(Resources, AmountsOfMemoryAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_bytes("8G"), 8ULL << 30);
  EXPECT_EQ(parse_bytes("512MiB"), 512ULL << 20);
  EXPECT_EQ(parse_bytes("1.5 gb"), 3ULL << 29);
  EXPECT_EQ(parse_bytes("4096"), 4096U);
  for (const char* bad : {"", "G", "-1G", "0", "8X", "1,5G", "nan", "1e30T"})
    EXPECT_THROW(parse_bytes(bad), InputError) << bad;
}

TEST(Resources, ABatchJobLimitsThreadsAndMemory) {
  setenv("SLURM_CPUS_PER_TASK", "1", 1);
  setenv("SLURM_MEM_PER_NODE", "100", 1);
  const Resources allowed = allowed_resources();
  unsetenv("SLURM_CPUS_PER_TASK");
  unsetenv("SLURM_MEM_PER_NODE");
  EXPECT_EQ(allowed.threads, 1);
  EXPECT_EQ(allowed.memory, 100U << 20);
}

TEST(ByteReader, AnArrayLongerThanTheDataIsRefused) {
  ByteWriter writer;
  writer.put_array(std::vector<double>{1.5, 2.5});
  writer.put<std::uint64_t>(1ULL << 61);
  const Bytes bytes = writer.take();
  ByteReader reader(bytes);
  EXPECT_EQ(reader.get_array<double>(), (std::vector<double>{1.5, 2.5}));
  EXPECT_THROW(reader.get_array<double>(), std::runtime_error);
}

TEST(AtomicFile, AnAbandonedWriteLeavesOnlyTheOldFile) {
  const TemporaryFolder folder;
  write_atomically(folder.path() / "file", bytes_of("old"));
  AtomicFile(folder.path() / "file").write(bytes_of("new"));
  EXPECT_EQ(first_word_of(folder.path() / "file"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFile, ALinkIsWrittenThrough) {
  const TemporaryFolder folder;
  write_atomically(folder.path() / "file", bytes_of("old"));
  std::filesystem::create_symlink("file", folder.path() / "link");
  write_atomically(folder.path() / "link", bytes_of("new"));
  EXPECT_EQ(first_word_of(folder.path() / "file"), "new");
}

}  // namespace
}  // namespace sigmaq
