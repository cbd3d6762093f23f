// sigmaq's C++ interface. It needs only the standard library of C++20.
// Energies are total energies in hartree, orbitals and states count from 0, and irreps from 1.
// Calls share nothing, so several threads may make them at once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace sigmaq::api {

std::string_view version();

// Bad input, or too little memory. Any other failure is a std::runtime_error.
class BadInput : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// "8G" or "512 MiB" as bytes.
std::size_t parse_memory(std::string_view text);

// Where and how a call runs.
struct Machines {
  int threads = 0;         // 0: what the machine, the batch job and omp_set_num_threads allow
  std::size_t memory = 0;  // bytes; 0: what the machine and the batch job allow
  std::optional<std::filesystem::path> job_file{};  // share the work with this task server's slaves
  bool local_work = true;                           // false leaves all of it to them
  // Both are called on the caller's thread, and what they throw ends the call and reaches the caller.
  std::function<void()> poll{};                 // about every 50 ms, and 250 while QMC samples
  std::function<void(std::string_view)> log{};  // a line of progress
  std::optional<std::string> device{};          // for solves: "auto", "cpu" or "gpu"
};

// A Hamiltonian in memory. Arrays are row-major, and are copied.
struct Arrays {
  int orbitals = 0;
  std::array<int, 2> electrons{};  // alpha, beta
  // h[p, q]: one matrix, or alpha's and beta's.
  std::vector<std::span<const double>> one_body{};
  // (pq|rs) in chemists' order: one block, or alpha-alpha, alpha-beta and beta-beta. A block has four
  // indices, or is packed over p >= q and r >= s, or is packed over pq >= rs as well.
  std::vector<std::span<const double>> two_body{};
  double core_energy = 0;
  std::vector<int> orbital_irreps{};  // 1 to 8, such that a product's less 1 is the XOR of theirs less 1
  bool four_fold = false;             // (pq|rs) may differ from (qp|rs), as for plane waves
};

// Electrons in orbitals. It cannot change, and copies are cheap.
class Hamiltonian {
 public:
  explicit Hamiltonian(const Arrays& arrays);

  // An FCIDUMP, plain or gzip, or a TREXIO file.
  static Hamiltonian read(const std::filesystem::path& path, const Machines& machines = {});

  // Of the original's orbitals, folds in the `frozen` lowest and keeps the next `active`, or all the rest.
  Hamiltonian active_space(int frozen, std::optional<int> active = {}) const;
  // H + strength × (S² - S(S + 1)) for S = |M_s|, which raises the higher spins without adding determinants.
  Hamiltonian with_spin_penalty(double strength) const;
  // Over other orbitals, such as Result::natural_orbitals: an orthogonal [old, new] that keeps the irreps
  // apart. Frozen orbitals stay behind in the core energy.
  Hamiltonian rotated(const std::vector<double>& orbitals) const;

  int orbitals() const;
  std::array<int, 2> electrons() const;
  double core_energy() const;
  bool is_restricted() const;
  std::vector<int> orbital_irreps() const;
  std::vector<double> one_body(int spin = 0) const;   // 0: alpha, 1: beta
  std::vector<double> two_body(int betas = 0) const;  // four indices; 1: alpha-beta, 2: beta-beta
  const std::vector<std::string>& notes() const;      // what was assumed or ignored in reading

  struct Data;
  const Data& data() const { return *data_; }  // for sigmaq's own use

 private:
  explicit Hamiltonian(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

// A string is the set of orbitals that one spin occupies, in (orbitals + 63) / 64 words: orbital p is bit
// p % 64 of word p / 64. A determinant's phase is that of rising orbitals, all alpha before all beta.
struct Determinants {
  int orbitals = 0;
  std::vector<std::uint64_t> alpha{}, beta{};  // strings, end to end
  // Determinant i is alpha string i with beta string i or, in a product, element i of [alpha][beta].
  bool is_product = false;
  // Which orbitals they are over, if sigmaq made them: those of the Hamiltonian that has this fingerprint,
  // turned by any `rotation` [old, new]. Every call applies the rotation, or refuses orbitals that do not
  // fit.
  std::vector<std::byte> fingerprint{};
  std::vector<double> rotation{};

  std::size_t size() const;
};

struct WaveFunction {
  Determinants determinants{};
  std::vector<std::vector<double>> coefficients{};  // [state][determinant]
  std::vector<double> energies{};                   // by state; may be empty
  // Symmetry labels of the orbitals, from 0 to 63, that the solver found. They only save time.
  std::vector<int> orbital_labels{};
};

// What solve and select share. The options are those of the command.
struct Options {
  int roots = 1;
  std::optional<int> multiplicity{};  // default: any spin
  std::optional<int> irrep{};         // 0: all; default: all, unless a file's ISYM is above 1
  double tol = 1e-5;                  // residual 2-norm of every root
  int max_iterations = 1000;
  WaveFunction guess{};        // it saves time, and a lower state is still sought
  bool follows_guess = false;  // skips that search, as when the Hamiltonian has hardly changed
  std::optional<std::filesystem::path> checkpoint{};
  std::optional<std::filesystem::path> scratch{};
  Machines machines{};
};

// At most one of these; default: full CI, or a TREXIO file's own determinants.
struct SpaceChoice {
  std::optional<std::string> name{};  // "full", "cis", "cisd", "cisdt" or "cisdtq"
  // A list comes back in another order. A product comes back as it is, unless it lacked spin partners.
  std::optional<Determinants> determinants{};
};

// When selection ends: give max_dets, pt2_below or both.
struct Goal {
  std::optional<std::uint64_t> max_dets{};
  std::optional<double> pt2_below{};  // every state's |PT2|
  std::optional<double> pt2_error{};  // of the last PT2; 0 is exact; default: it follows the PT2's size
  std::uint64_t seed = 1;
  bool natural_orbitals = false;  // select in those of a first, smaller selection
  bool needs_pt2 = true;          // false saves its time where only the states matter
  // With neither of these, nor natural_orbitals, sigmaq chooses the orbitals.
  bool keep_orbitals = false;
  bool optimise_orbitals = false;
  // In place of the options' one irrep or multiplicity. Each combination gets `roots` states.
  std::vector<int> irreps{};
  std::vector<int> multiplicities{};
};

struct Estimate {
  double value = 0;
  double error = 0;  // one standard error
};

struct State {
  double energy = 0;
  std::optional<double> spin_squared;  // unknown for unrestricted orbitals
  int irrep = 1;
  double residual = 0;
  std::optional<Estimate> pt2{};      // from select: the Epstein-Nesbet correction
  std::optional<Estimate> full_ci{};  // from select: the extrapolated energy, where it can be trusted
  std::string why_no_full_ci{};
  // From select: above the lowest state, with uncertainties that cover the distance to full CI.
  std::optional<Estimate> excitation_with_pt2{};
  std::optional<Estimate> excitation_in_full_ci{};
};

// One space of a selection, with its states lowest first.
struct Step {
  std::uint64_t determinants = 0;
  std::vector<double> energies;
  std::vector<Estimate> pt2;
};

struct [[nodiscard]] Result {
  bool converged = false;
  std::string why_not{};        // if it did not converge; the states are then those reached so far
  std::vector<State> states{};  // lowest first; fewer than `roots` if the space has no more
  WaveFunction wave_function{};
  std::uint64_t iterations = 0;
  std::uint64_t products = 0;
  std::vector<Step> steps{};  // from select
  // [given orbital, own orbital], if the wave function is over natural or optimised orbitals: the same as its
  // determinants' rotation.
  std::vector<double> natural_orbitals{};
  std::string orbitals{};  // which they are, such as "as given" or "natural, then optimised"
};

Result solve(const Hamiltonian& hamiltonian, Options options = {}, SpaceChoice space = {});

// Grows a space by CIPSI for the lowest states of the whole space, from `start` and the guess's determinants.
Result select(const Hamiltonian& hamiltonian, const Goal& goal, Options options = {}, SpaceChoice start = {});

// Dense, row-major, in PySCF's conventions, and over the Hamiltonian's orbitals whatever the wave function's.
struct Densities {
  int orbitals = 0;
  std::array<std::vector<double>, 2> one_body;  // alpha, beta: [p, q] = <bra| q† p |ket>
  // alpha-alpha, alpha-beta, beta-beta: [p, q, r, s] = <bra| p† r† s q |ket>. Empty at order 1.
  std::array<std::vector<double>, 3> two_body;
};

// Between two states, which are taken as they are, not normalised; the coefficients of a repeated
// determinant add up. `order` is 1 or 2.
Densities densities(const WaveFunction& wave_function, std::size_t bra = 0, std::size_t ket = 0,
                    int order = 2, const Machines& machines = {});

// The files of the command's --guess and --output. They cover all orbitals, the frozen ones included.
WaveFunction read_wave_function(const std::filesystem::path& path, const Hamiltonian& hamiltonian);
void write_wave_function(const std::filesystem::path& path, const WaveFunction& wave_function,
                         const Hamiltonian& hamiltonian);

// The options of `sigmaq qmc`, with its defaults.
struct QmcOptions {
  std::string method{};  // "vmc" or "dmc"
  std::optional<double> error{};
  std::optional<std::string> time{};  // "90", "10m" or "1:30:00"
  std::optional<std::uint64_t> blocks{}, walkers{}, seed{};
  std::optional<std::filesystem::path> run_dir{};
  std::vector<double> time_step{};
  bool extrapolate = false;
  std::optional<double> warm_up{}, weight_memory{};
  std::optional<std::string> fit{};
  std::optional<std::variant<std::filesystem::path, WaveFunction>> wave_function{};  // over all orbitals
  int state = 0;
  std::optional<std::uint64_t> max_determinants{};
  std::optional<std::string> jastrow{};
  std::optional<std::filesystem::path> jastrow_from{};
  bool no_optimise = false, no_cusp = false, nonorthogonal = false;
  Machines machines{};
};

// In atomic units; NaN while there are too few blocks. In DMC all but the energy are mixed estimates.
struct QmcMeans {
  double time_step = 0;  // 0 for VMC, and for the limit of several
  Estimate energy{}, variance{}, kinetic{}, potential{}, acceptance{};
  std::array<Estimate, 3> dipole{};
  bool error_is_reliable = false;  // the energy's
  std::uint64_t blocks = 0, samples = 0, workers = 0;
};

struct [[nodiscard]] QmcResult : QmcMeans {
  bool converged = false;
  std::string why_not{};
  std::vector<QmcMeans> series{};  // by time step; none if sampling has not begun
  std::vector<Estimate> fit{};     // the energy's polynomial in the time step, from the constant up
  std::string stopped_by{};        // "error", "time", "blocks" or "request"; this and the rest only from qmc
  std::uint64_t seed = 0;
  std::filesystem::path run_dir{};
};

// Variational or diffusion Monte Carlo on a TREXIO file.
QmcResult qmc(const std::filesystem::path& file, QmcOptions options);

// As `sigmaq qmc-result`: of one run or of several together, also while they go on.
QmcResult qmc_result(const std::vector<std::filesystem::path>& run_dirs, std::optional<std::string> fit = {},
                     std::optional<std::uint64_t> skip = {}, const Machines& machines = {});

}  // namespace sigmaq::api

#pragma GCC visibility pop
