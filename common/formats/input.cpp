#include "common/formats/input.h"

#include "common/formats/determinant_text.h"
#include "common/formats/fcidump.h"
#include "common/formats/list_orbitals.h"
#include "common/formats/shapes.h"
#include "common/formats/stored_wave_function.h"
#include "common/formats/trexio_reader.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// Opens `path` as a stream, unless it is TREXIO, which its library opens by name.
std::unique_ptr<ByteStream> open_unless_trexio(const std::filesystem::path& path) {
  std::error_code absent;
  if (path != "-" && std::filesystem::is_directory(path, absent)) {
    if (is_trexio_folder(path)) return nullptr;
    throw InputError("{} is a directory, and no TREXIO file: it has no metadata.txt", path.string());
  }
  auto stream = std::make_unique<ByteStream>(path);
  if (!stream->starts_with(kHdf5Magic)) return stream;
  if (path == "-" || !std::filesystem::is_regular_file(path, absent) || stream->is_compressed())
    throw InputError("{}: HDF5 cannot be read through gzip or a pipe; name the plain file", stream->name());
  return nullptr;
}

}  // namespace

Input read_input(const std::filesystem::path& path, const Resources& resources) {
  const std::unique_ptr<ByteStream> stream = open_unless_trexio(path);
  if (!stream) return read_trexio(path, resources.memory);
  if (stream->starts_with(kStoredMagic))
    throw InputError("{}: this is a wave function without integrals; give it as {} or {}", stream->name(),
                     Setting{"dets"}, Setting{"guess"});
  return read_fcidump(*stream, resources.memory);
}

WaveFunction read_determinants(const std::filesystem::path& path, std::span<const Shape> accepted,
                               std::vector<std::string>* notes) {
  const std::unique_ptr<ByteStream> stream = open_unless_trexio(path);
  if (stream && !stream->starts_with(kStoredMagic)) return read_text_determinants(*stream, accepted);
  WaveFunction wave_function = stream ? load_wave_function(*stream) : read_trexio_wave_function(path, notes);
  if (!stream) wave_function.origin.input = read_orbital_fingerprint(path);
  check_determinants(stream ? stream->name() : path.string(), wave_function.determinants, accepted);
  return wave_function;
}

}  // namespace sigmaq
