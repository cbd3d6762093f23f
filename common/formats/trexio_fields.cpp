#include "common/formats/trexio_fields.h"

#include <iterator>
#include <sstream>

#include "common/formats/trexio_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

// A function of libtrexio for a field that is named at run time.
template <class... Arguments>
struct FieldFunction {
  FieldFunction(std::string_view verb, std::string_view field)
      : name(fmt::format("trexio_{}_{}", verb, field)) {}
  TrexioFunction<trexio_exit_code(trexio_t*, Arguments...)> operator*() const { return {name.c_str()}; }

  std::string name;
};

std::size_t size_of_field(const TrexioFile& file, const FieldFamily& family, const std::string& name) {
  constexpr double kMostValues = 1 << 27;
  double size = 1;
  for (const std::string& axis : words_in(family.shape)) {
    size *= axis == "3" ? 3 : file.get(*FieldFunction<int*>("read", axis));
    if (size < 0 || size * (family.type == FieldFamily::kName ? 256 : 1) > kMostValues)
      throw InputError("{}: {} cannot have {} values", file.name(), name, size);
  }
  return std::size_t(size);
}

}  // namespace

std::vector<std::string> words_in(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

void read_fields(const TrexioFile& file, const FieldFamily& family, TrexioFields& fields) {
  for (const std::string& name : words_in(family.names)) {
    if (!file.has(*FieldFunction<>("has", name))) continue;
    const std::size_t size = size_of_field(file, family, name);
    if (size == 0) continue;
    if (family.type == FieldFamily::kInteger) {
      file.call(*FieldFunction<int*>("read", name), (fields.integers[name] = std::vector<int>(size)).data());
    } else if (family.type == FieldFamily::kReal) {
      file.call(*FieldFunction<double*>("read", name),
                (fields.reals[name] = std::vector<double>(size)).data());
    } else if (*family.shape != '\0') {
      fields.names[name] = read_names(file, *FieldFunction<char**, int>("read", name), int(size));
    } else {
      std::array<char, 256> text{};
      file.call(*FieldFunction<char*, int>("read", name), text.data(), text.size() - 1);
      fields.names[name] = {text.data()};
    }
  }
}

void write_fields(const TrexioFile& file, const FieldFamily& family, const TrexioFields& fields) {
  const bool is_single = *family.shape == '\0';
  for (const std::string& name : words_in(family.names)) {
    if (const auto found = fields.reals.find(name); found != fields.reals.end())
      file.call(*FieldFunction<const double*>("write", name), found->second.data());
    if (const auto found = fields.integers.find(name); found != fields.integers.end()) {
      if (!is_single)
        file.call(*FieldFunction<const int*>("write", name), found->second.data());
      else if (found->second[0] > 0 || !name.ends_with("_num"))  // a count of 0 cannot be written
        file.call(*FieldFunction<int>("write", name), found->second[0]);
    }
    if (const auto found = fields.names.find(name); found != fields.names.end()) {
      if (!is_single)
        write_names(file, *FieldFunction<const char**, int>("write", name), found->second);
      else if (const std::string& text = found->second[0]; !text.empty())
        file.call(*FieldFunction<const char*, int>("write", name), text.c_str(), text.size() + 1);
    }
  }
}

}  // namespace sigmaq
