#include "common/formats/trexio_text_list.h"

#include <charconv>

#include "common/formats/fields.h"
#include "common/formats/line_reader.h"
#include "common/support/atomic_file.h"

namespace sigmaq {
namespace {

constexpr std::string_view kTrexioListName = "determinant_list.txt";

// A line for each determinant, which append_row(part, determinant, text) makes.
template <class AppendRow>
void write_rows(const std::filesystem::path& path, const StatesInParts& states, Interval wanted,
                AppendRow append_row) {
  AtomicFile file(path);
  states.read(wanted, [&](const WaveFunction& part) {
    std::string text;
    for (std::size_t i = 0; i < part.determinants.size(); ++i) {
      append_row(part, i, text);
      text += '\n';
    }
    file.write(std::as_bytes(std::span(text)));
  });
  file.commit();
}

}  // namespace

DeterminantList read_trexio_text_list(const std::filesystem::path& folder, int orbitals) {
  ByteStream stream(folder / kTrexioListName);
  LineReader lines(stream);
  DeterminantList list{StringList(orbitals), StringList(orbitals)};
  const std::size_t words = words_for(orbitals);
  std::vector<std::string_view> fields;
  for (std::string_view line; lines.next(line);) {
    split_fields(line, fields);
    if (fields.empty()) continue;
    if (fields.size() != 2 * words)
      throw lines.error("expected {} integers, found {}", 2 * words, excerpt(line));
    const std::array strings = {list.alpha.push_empty(), list.beta.push_empty()};
    for (std::size_t i = 0; i < fields.size(); ++i) {
      std::int64_t word = 0;
      const char* end = fields[i].data() + fields[i].size();
      const auto result = std::from_chars(fields[i].data(), end, word);
      if (result.ec != std::errc() || result.ptr != end)
        throw lines.error("{} is not a 64-bit integer", excerpt(fields[i]));
      strings[i / words][i % words] = Word(word);
    }
  }
  return list;
}

void write_trexio_text_list(const std::filesystem::path& folder, const StatesInParts& states, bool is_wide) {
  write_rows(folder / kTrexioListName, states, {},
             [&](const WaveFunction& part, std::size_t i, std::string& text) {
               for (const String string : {part.determinants.alpha[i], part.determinants.beta[i]})
                 for (const Word word : string)
                   text += fmt::format("{:{}} ", std::int64_t(word), is_wide ? 20 : 10);
             });
}

void write_trexio_text_column(const std::filesystem::path& path, const StatesInParts& states,
                              std::size_t state) {
  write_rows(path, states, {state, state + 1},
             [&](const WaveFunction& part, std::size_t i, std::string& text) {
               text += fmt::format("{:24.16e}", part.states.front().coefficients[i]);
             });
  const std::string size = fmt::format("{}\n", states.determinants);
  write_atomically(path.string() + ".size", std::as_bytes(std::span(size)));
}

}  // namespace sigmaq
