#include "common/formats/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "common/formats/byte_stream.h"
#include "common/formats/fields.h"
#include "common/formats/namelist.h"
#include "common/formats/stored_wave_function.h"
#include "common/formats/trexio_reader.h"
#include "common/formats/trexio_writer.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

namespace fs = std::filesystem;

// Nothing stands for sigmaq's own format.
std::optional<TrexioBackEnd> back_end_for(const fs::path& output, bool input_is_text) {
  std::error_code absent;
  if (!output.has_filename() || fs::is_directory(output, absent)) return TrexioBackEnd::kText;
  if (!has_trexio_extension(output)) return std::nullopt;
  if (in_capitals(output.extension().string()) != ".TREXIO") return TrexioBackEnd::kHdf5;
  return input_is_text && !fs::exists(output, absent) ? TrexioBackEnd::kText : TrexioBackEnd::kHdf5;
}

std::optional<TrexioBackEnd> back_end_of(const fs::path& input) {
  if (!is_trexio(input)) return std::nullopt;
  return is_trexio_folder(input) ? TrexioBackEnd::kText : TrexioBackEnd::kHdf5;
}

// A folder is replaced whole, so it must hold nothing that libtrexio did not put there.
bool is_replaceable_folder(const fs::path& folder) {
  if (fs::is_empty(folder)) return true;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!entry.is_regular_file() ||
        !(name.ends_with(".txt") || name.ends_with(".txt.size") || name == ".lock"))
      return false;
  }
  return is_trexio_folder(folder) && fs::exists(folder / "mo.txt");
}

bool is_fcidump(const fs::path& path) {
  try {
    ByteStream stream(path);
    LineReader lines(stream);
    const Namelist header(lines);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// `output` holds every state already, so a refusal here loses none.
void write_state_files(const fs::path& output, const StatesInParts& states, const fs::path& input,
                       const System& system) {
  for (std::size_t state = 1; state < states.energies.size(); ++state) {
    const fs::path path = trexio_state_path(output, state);
    std::error_code absent;
    if (fs::equivalent(path, input, absent))
      throw InputError("cannot write {}: it is the input; all states are in {}", path.string(),
                       output.string());
    check_output_path(path, system);
    write_trexio_state(output, states, state);
  }
}

}  // namespace

bool has_trexio_extension(const fs::path& path) {
  const std::string extension =
      in_capitals((path.has_filename() ? path : path.parent_path()).extension().string());
  return extension == ".H5" || extension == ".HDF5" || extension == ".HDF" || extension == ".TREXIO";
}

bool is_trexio_output(const fs::path& path) { return back_end_for(path, false).has_value(); }

bool suits_trexio(const Integrals& integrals) {
  return integrals.is_restricted() && integrals.opposite_spin->permutations().within_pairs;
}

void check_output_path(const fs::path& output, const System& as_read) {
  const auto refuse = [&](std::string_view cause) {
    return InputError("cannot write {}: {}", output.string(), cause);
  };
  if (output.empty() || output == "-")
    throw InputError("a wave function is binary, so its output needs a file name");
  const bool wants_trexio = is_trexio_output(output);
  if (wants_trexio && !suits_trexio(as_read.integrals))
    throw refuse("TREXIO takes only restricted, 8-fold integrals; choose a name such as states.wf");
  if (wants_trexio && as_read.electrons[kAlpha] + as_read.electrons[kBeta] == 0)
    throw refuse("TREXIO needs at least one electron; choose a name that does not end in .h5 or .trexio");

  std::error_code failure;
  const fs::file_status status = fs::status(output, failure);
  if (failure && failure != std::errc::no_such_file_or_directory) throw refuse(failure.message());
  if (fs::exists(status) && access(output.c_str(), W_OK) != 0) throw refuse(std::strerror(errno));
  if (fs::is_directory(status)) {
    if (!is_replaceable_folder(output)) throw refuse("it is a directory that holds more than a TREXIO file");
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    if (wants_trexio) throw refuse("TREXIO cannot go to a pipe or a device");
    return;
  } else if (fs::exists(status) && is_fcidump(output)) {
    throw refuse("it is an FCIDUMP, and its integrals would be lost");
  }
  fs::path whole = fs::weakly_canonical(fs::absolute(output));
  if (!whole.has_filename()) whole = whole.parent_path();
  if (access(whole.parent_path().c_str(), W_OK | X_OK) != 0) throw refuse(std::strerror(errno));
}

void write_wave_function(const fs::path& output, const StatesInParts& states, const fs::path& input,
                         const System& as_read) {
  check_output_path(output, as_read);
  const std::optional<TrexioBackEnd> original = back_end_of(input);
  const std::optional<TrexioBackEnd> wanted = back_end_for(output, original == TrexioBackEnd::kText);
  if (!wanted) return store_wave_function(output, states);
  write_trexio(output, *wanted, states, original == wanted ? std::optional(input) : std::nullopt, as_read);
  write_state_files(output, states, input, as_read);
}

void write_wave_function(const fs::path& output, const StatesInParts& states, const fs::path& input,
                         const NaturalInput& natural) {
  check_output_path(output, natural.system);
  write_trexio(output, back_end_for(output, is_trexio_folder(input)).value_or(TrexioBackEnd::kHdf5), states,
               natural);
  write_state_files(output, states, input, natural.system);
}

void write_trexio_densities(const fs::path& output, const StoredDensities& densities, const fs::path& input,
                            const System& as_read) {
  check_output_path(trexio_state_path(output, densities.state), as_read);
  const std::optional<TrexioBackEnd> original = back_end_of(input);
  const TrexioBackEnd wanted =
      back_end_for(output, original == TrexioBackEnd::kText).value_or(TrexioBackEnd::kHdf5);
  write_trexio(output, wanted, densities, original == wanted ? std::optional(input) : std::nullopt, as_read);
}

}  // namespace sigmaq
