#include "common/formats/hdf5_fields.h"

#include <hdf5.h>

#include "common/formats/trexio_file.h"

#define SIGMAQ_HDF5(name) (TrexioFunction<decltype(name)>{#name})

namespace sigmaq {
namespace {

// One field of a file that libtrexio has open. HDF5 shares that file, and its lock, with a second handle.
class Hdf5Field {
 public:
  Hdf5Field(const TrexioFile& file, const std::string& field)
      : file_(file), field_(field), group_(field.substr(0, field.find('_'))) {
    constexpr unsigned kReadOnly = 0;  // HDF5's own names for these call into the library
    constexpr unsigned kReadWrite = 1;
    root_ = open(SIGMAQ_HDF5(H5Fopen), file.path().c_str(), file.is_writing() ? kReadWrite : kReadOnly,
                 H5P_DEFAULT);
  }
  Hdf5Field(const Hdf5Field&) = delete;
  Hdf5Field& operator=(const Hdf5Field&) = delete;
  ~Hdf5Field() {
    for (; !handles_.empty() && !file_.is_broken(); handles_.pop_back()) release_(handles_.back());
  }

  std::vector<double> numbers(std::size_t most) {
    const hid_t memory = type("H5T_NATIVE_DOUBLE_g");
    if (is_attribute()) {
      const hid_t attribute = open(SIGMAQ_HDF5(H5Aopen), group(), field_.c_str(), H5P_DEFAULT);
      std::vector<double> values(size_of(open(SIGMAQ_HDF5(H5Aget_space), attribute), 1));
      call(SIGMAQ_HDF5(H5Aread), attribute, memory, values.data());
      return values;
    }
    return array<double>(memory, most);
  }

  std::vector<std::string> names() {
    std::vector<std::string> names;
    for (char* name : array<char*>(string_type(H5T_VARIABLE), kMostRawValues)) {
      names.emplace_back(name == nullptr ? "" : name);
      call(SIGMAQ_HDF5(H5free_memory), name);
    }
    return names;
  }

  void add(std::int64_t value) { add_attribute(type("H5T_NATIVE_INT64_g"), &value); }
  void add(double value) { add_attribute(type("H5T_NATIVE_DOUBLE_g"), &value); }
  void add(const std::string& text) { add_attribute(string_type(text.size() + 1), text.c_str()); }
  void add(const std::vector<std::int64_t>& values) { add_array(type("H5T_NATIVE_INT64_g"), values); }
  void add(std::span<const double> values) { add_array(type("H5T_NATIVE_DOUBLE_g"), values); }
  void add(const Coefficients& values) {
    const hid_t stored = type("H5T_NATIVE_DOUBLE_g");
    const hid_t whole = space_for(values.states->determinants);
    const hid_t data = create_array(stored, whole);
    hsize_t start = 0;
    values.states->read_state(values.state, [&](std::span<const double> some) {
      const hsize_t count = some.size();
      call(SIGMAQ_HDF5(H5Sselect_hyperslab), whole, H5S_SELECT_SET, &start, nullptr, &count, nullptr);
      call(SIGMAQ_HDF5(H5Dwrite), data, stored, space_for(count), whole, H5P_DEFAULT, some.data());
      release_(handles_.back());
      handles_.pop_back();
      start += count;
    });
  }
  void add(const std::vector<std::string>& names) {
    std::vector<const char*> pointers(names.size());
    std::ranges::transform(names, pointers.begin(), [](const std::string& name) { return name.c_str(); });
    add_array(string_type(H5T_VARIABLE), pointers);
  }

 private:
  template <class Signature, class... Args>
  std::invoke_result_t<Signature, Args...> call(TrexioFunction<Signature> function, Args... args) const {
    const auto result = file_.library().resolve(function)(args...);
    if (result < 0) file_.fail("HDF5 fails on " + field_, function.name);
    return result;
  }

  template <class Signature, class... Args>
  hid_t open(TrexioFunction<Signature> function, Args... args) {
    return handles_.emplace_back(call(function, args...));
  }

  hid_t type(const char* name) const { return *file_.library().resolve(TrexioFunction<hid_t>{name}); }

  hid_t string_type(std::size_t size) {
    const hid_t copy = open(SIGMAQ_HDF5(H5Tcopy), type("H5T_C_S1_g"));
    call(SIGMAQ_HDF5(H5Tset_size), copy, size);
    return copy;
  }

  bool has_group() const { return call(SIGMAQ_HDF5(H5Lexists), root_, group_.c_str(), H5P_DEFAULT) > 0; }
  hid_t group() { return open(SIGMAQ_HDF5(H5Gopen2), root_, group_.c_str(), H5P_DEFAULT); }
  bool is_attribute() { return has_group() && call(SIGMAQ_HDF5(H5Aexists), group(), field_.c_str()) > 0; }

  std::size_t size_of(hid_t space, std::size_t most) const {
    const std::size_t size = call(SIGMAQ_HDF5(H5Sget_simple_extent_npoints), space);
    if (size > most) file_.fail("it holds too many values", field_);
    return size;
  }

  template <class T>
  std::vector<T> array(hid_t memory, std::size_t most) {
    if (!has_group() || call(SIGMAQ_HDF5(H5Lexists), group(), field_.c_str(), H5P_DEFAULT) == 0) return {};
    const hid_t data = open(SIGMAQ_HDF5(H5Dopen2), group(), field_.c_str(), H5P_DEFAULT);
    std::vector<T> values(size_of(open(SIGMAQ_HDF5(H5Dget_space), data), most));
    call(SIGMAQ_HDF5(H5Dread), data, memory, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    return values;
  }

  void add_attribute(hid_t stored, const void* value) {
    const hid_t attribute = open(SIGMAQ_HDF5(H5Acreate2), group(), field_.c_str(), stored,
                                 open(SIGMAQ_HDF5(H5Screate), H5S_SCALAR), H5P_DEFAULT, H5P_DEFAULT);
    call(SIGMAQ_HDF5(H5Awrite), attribute, stored, value);
  }

  hid_t space_for(hsize_t size) { return open(SIGMAQ_HDF5(H5Screate_simple), 1, &size, nullptr); }

  hid_t create_array(hid_t stored, hid_t space) {
    return open(SIGMAQ_HDF5(H5Dcreate2), group(), field_.c_str(), stored, space, H5P_DEFAULT, H5P_DEFAULT,
                H5P_DEFAULT);
  }

  template <class Values>
  void add_array(hid_t stored, const Values& values) {
    const hid_t data = create_array(stored, space_for(values.size()));
    call(SIGMAQ_HDF5(H5Dwrite), data, stored, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
  }

  const TrexioFile& file_;
  std::string field_;
  std::string group_;
  decltype(&H5Idec_ref) release_ = file_.library().resolve(SIGMAQ_HDF5(H5Idec_ref));
  std::vector<hid_t> handles_;
  hid_t root_;
};

}  // namespace

std::vector<double> read_hdf5_numbers(const TrexioFile& file, const std::string& field, std::size_t most) {
  return Hdf5Field(file, field).numbers(most);
}

std::vector<std::string> read_hdf5_names(const TrexioFile& file, const std::string& field) {
  return Hdf5Field(file, field).names();
}

void add_hdf5_field(const TrexioFile& file, const RawField& field) {
  std::visit([&](const auto& value) { Hdf5Field(file, field.name).add(value); }, field.value);
}

}  // namespace sigmaq

#undef SIGMAQ_HDF5
