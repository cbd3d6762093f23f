#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

// TREXIO's dense fields, read and written by name.
namespace sigmaq {

class TrexioFile;

// The keys are libtrexio's names of the fields.
struct TrexioFields {
  std::map<std::string, std::vector<int>> integers;
  std::map<std::string, std::vector<double>> reals;
  std::map<std::string, std::vector<std::string>> names;
};

// Fields of one type and shape. A single value has no shape, and counts come before what they count.
struct FieldFamily {
  enum Type { kInteger, kReal, kName } type;
  const char* shape;
  const char* names;
};

constexpr FieldFamily kCoordinateField{FieldFamily::kReal, "nucleus_num 3", "nucleus_coord"};

// The nuclei and the basis set.
constexpr std::array<FieldFamily, 15> kBasisFields{{
    {FieldFamily::kInteger, "",
     "nucleus_num ecp_num basis_shell_num basis_prim_num ao_num ao_cartesian pbc_periodic"},
    {FieldFamily::kName, "", "nucleus_point_group basis_type"},
    {FieldFamily::kName, "nucleus_num", "nucleus_label"},
    {FieldFamily::kReal, "nucleus_num", "nucleus_charge"},
    kCoordinateField,
    {FieldFamily::kReal, "3", "cell_a cell_b cell_c pbc_k_point"},
    {FieldFamily::kInteger, "nucleus_num", "ecp_max_ang_mom_plus_1 ecp_z_core"},
    {FieldFamily::kInteger, "ecp_num", "ecp_ang_mom ecp_nucleus_index ecp_power"},
    {FieldFamily::kReal, "ecp_num", "ecp_exponent ecp_coefficient"},
    {FieldFamily::kInteger, "basis_shell_num", "basis_nucleus_index basis_shell_ang_mom"},
    {FieldFamily::kReal, "basis_shell_num", "basis_shell_factor"},
    {FieldFamily::kInteger, "basis_prim_num", "basis_shell_index"},
    {FieldFamily::kReal, "basis_prim_num", "basis_exponent basis_coefficient basis_prim_factor"},
    {FieldFamily::kInteger, "ao_num", "ao_shell"},
    {FieldFamily::kReal, "ao_num", "ao_normalization"},
}};
constexpr FieldFamily kCoefficientFields{FieldFamily::kReal, "mo_num ao_num",
                                         "mo_coefficient mo_coefficient_im"};
constexpr FieldFamily kIrrepField{FieldFamily::kName, "mo_num", "mo_symmetry"};
constexpr FieldFamily kCodeField{FieldFamily::kName, "metadata_code_num", "metadata_code"};

// What releases after 2.2 add to a Gaussian: a power of r for each shell, and more for each primitive. They
// are for trexio_raw.h.
constexpr const char* kRadialPowerField = "basis_r_power";
constexpr std::array<const char*, 3> kLaterPrimitiveFields{"basis_exponent_im", "basis_coefficient_im",
                                                           "basis_oscillation_arg"};

std::vector<std::string> words_in(const char* text);

// Adds those that the file has. Throws InputError.
void read_fields(const TrexioFile& file, const FieldFamily& family, TrexioFields& fields);

// Writes those that `fields` has.
void write_fields(const TrexioFile& file, const FieldFamily& family, const TrexioFields& fields);

}  // namespace sigmaq
