#include "common/support/scratch_file.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace sigmaq {

ScratchFile::ScratchFile(const ScratchFolder& folder, std::string_view contents)
    : failure_(fmt::format("cannot keep {} in {}", contents, folder ? folder->string() : "memory")) {
  std::string name = folder.value_or("") / "sigmaq-scratch-XXXXXX";
  descriptor_ = folder ? mkstemp(name.data()) : memfd_create("sigmaq-scratch", MFD_CLOEXEC);
  if (descriptor_ < 0) fail();
  if (folder) unlink(name.c_str());
}

ScratchFile::~ScratchFile() { close(descriptor_); }

template <class Call, class Span>
void ScratchFile::transfer(Call call, std::uint64_t offset, Span bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = call(descriptor_, bytes.data(), bytes.size(), off_t(offset));
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) fail();
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void ScratchFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  transfer(pread, offset, bytes);
}
void ScratchFile::write(std::uint64_t offset, ByteView bytes) const { transfer(pwrite, offset, bytes); }

void ScratchFile::fail() const { throw std::system_error(errno, std::generic_category(), failure_); }

}  // namespace sigmaq
