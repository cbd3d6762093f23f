#pragma once

#include <map>
#include <optional>
#include <set>

#include "master/davidson/root_search.h"
#include "master/solver/checkpoint_folder.h"
#include "master/solver/ci_vectors.h"

namespace sigmaq {

// The Ritz vectors of a sector, as combinations of files from the log of trial vectors.
struct SavedRoots {
  struct File {
    Hash hash{};
    bool is_rounded = false;

    static auto fields(auto& m) { return std::tie(m.hash, m.is_rounded); }
  };

  std::vector<File> files{};
  std::vector<double> factors{};  // for the first root, then for the second, and so on

  static auto fields(auto& m) { return std::tie(m.files, m.factors); }
};

// A search as a manifest holds it, with the hash of each long vector in its place.
struct SavedSolve {
  double spin_penalty = 0;
  SearchState search{};
  std::vector<std::vector<Hash>> vectors{};  // for each of SectorState::blocks of each sector

  std::vector<SavedRoots> roots{};   // for each sector, in place of those; from version 3
  bool is_ordered_by_holes = false;  // from version 3

  static auto fields(auto& m) {
    return std::tie(m.spin_penalty, m.search, m.vectors, m.roots, m.is_ordered_by_holes);
  }

  // Throws std::runtime_error unless its parts fit each other.
  void check() const;
};

// A folder with a manifest and one file for each long vector, named by its hash. An iteration adds only its
// new vectors and then replaces the manifest, so the folder holds a whole state at every moment.
class Checkpoint {
 public:
  // Creates and locks the folder, and reads its manifest. Like `load`, it throws InputError, and changes
  // nothing, if that is damaged or of another problem.
  Checkpoint(std::filesystem::path folder, const Problem& problem, const Space& space);

  // Whether the vectors are to be over `ordered_by_holes(space)`. Those that it holds already decide.
  bool choose_order(bool prefers_holes);

  // Empty for a new folder.
  std::optional<double> saved_spin_penalty() const;
  SearchState load(const std::vector<SearchSector>& sectors);

  // Throws std::system_error if it cannot write; the state saved before then still stands.
  void save(double spin_penalty, const SearchState& search,
            const std::function<VectorSpace&(std::size_t)>& space_of);
  void save(double spin_penalty, const LoggedSearch& search);

 private:
  using Names = std::map<std::weak_ptr<const void>, Hash, std::owner_less<>>;
  // It passes the bytes of a file to its argument, piece by piece.
  using Contents = std::function<void(const std::function<void(ByteView)>&)>;

  VectorHandle read_vector(SavedRoots::File file, VectorSpace& space) const;
  Block read_roots(const SavedRoots& saved, VectorSpace& space) const;
  Hash store(const std::shared_ptr<const void>& vector, const Contents& contents, Names& names) const;
  void replace(const std::function<SavedSolve(Names&)>& store_vectors);
  void remove_unused_files() const;

  CheckpointFolder folder_;
  Hash fingerprint_;
  std::optional<SavedSolve> saved_;
  bool is_ordered_by_holes_ = false;
  Names in_use_;  // the vectors that the manifest on disk names
};

SavedSolve decode_manifest(Decoder& manifest, std::uint32_t version);

// Version 1, which release 0.2.0 wrote.
Hash fingerprint_of_version_1(const Problem& problem, const Space& space);
SavedSolve decode_version_1(Decoder& manifest);

// Under ISYM=1, version 1 marked each sector outside irrep 1 with its irrep. Others have 0.
int mark_of_version_1(const Problem& problem, const Sector& sector);

}  // namespace sigmaq
