#include <algorithm>

#include "common/formats/lists.h"
#include "common/formats/occupation_table.h"
#include "common/formats/shapes.h"

namespace sigmaq {

namespace {

// Python's bin() writes 0b and drops the leading zeros.
std::optional<std::string> padded_literal(std::string_view line, std::span<const Shape> shapes) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  if (!line.starts_with("0b")) return std::nullopt;
  line.remove_prefix(2);
  const std::size_t digits = std::min(line.find_first_not_of("01"), line.size());
  const auto fits =
      std::ranges::find(shapes, std::ranges::count(line.substr(0, digits), '1'), &Shape::electrons);
  const int orbitals = (fits == shapes.end() ? shapes[0] : *fits).orbitals;
  return std::string(orbitals - std::min<std::size_t>(digits, orbitals), '0').append(line);
}

}  // namespace

StringList read_strings(const std::filesystem::path& path, std::span<const StringShape> accepted) {
  std::vector<Shape> shapes;
  for (const StringShape shape : accepted) shapes.push_back({shape.orbitals, shape.electrons});
  ByteStream stream(path);
  LineReader lines(stream);
  OccupationTable table(lines, "01", orbital_counts(shapes));
  StringList strings;
  Shape first{};
  for (std::string_view line; lines.next(line);) {
    const std::optional<std::string> padded = padded_literal(line, shapes);
    if (!table.split(padded ? *padded : line)) continue;
    const std::string_view bits = table.occupations();
    const Shape shape{int(bits.size()), int(std::ranges::count(bits, '1'))};
    if (strings.size() == 0) {
      if (const auto mismatch = shape_mismatch(shape, shapes))
        throw lines.error("the string has {}", *mismatch);
      first = shape;
      strings = StringList(shape.orbitals);
    }
    if (shape.orbitals != first.orbitals || shape.electrons != first.electrons)
      throw lines.error("the string has {} electrons in {} orbitals, but the first has {} in {}",
                        shape.electrons, shape.orbitals, first.electrons, first.orbitals);
    const MutableString string = strings.push_empty();
    for (int p = 0; p < shape.orbitals; ++p)
      if (bits[shape.orbitals - 1 - p] == '1') toggle(string, p);
  }
  if (strings.size() == 0) throw InputError("{}: there are no bit strings in the file", stream.name());
  return strings;
}

}  // namespace sigmaq
