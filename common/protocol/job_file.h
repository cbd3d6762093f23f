#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace sigmaq {

struct Address {
  std::string host;        // a name, an IPv4 address, or an IPv6 address in brackets
  std::uint16_t port = 0;  // 0 asks a listener for a free one

  // Throws InputError unless `text` is HOST:PORT.
  static Address parse(std::string_view text);
  std::string text() const;
  bool operator==(const Address&) const = default;
};

// CURVE keys, in Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  bool operator==(const KeyPair&) const = default;
};

struct JobFile {
  Address address;  // where the others find the task server
  Address listen;   // where it listens
  KeyPair server;   // of the task server and of each tunnel's listening side
  KeyPair client;   // the one key on their allow-lists
  bool operator==(const JobFile&) const = default;
};

// Where a program finds its task server.
struct Destination {
  std::filesystem::path job_file;
  std::optional<Address> connect{};  // replaces the job file's address
};

// Errors are InputError. They name the file and never quote it, since it holds keys.
JobFile parse_job_file(std::string_view text, std::string_view name);
std::string format_job_file(const JobFile& job_file);

// Returns nothing while the file is absent or empty, as it is until a server or a copy has written it.
std::optional<JobFile> read_job_file(const std::filesystem::path& path);
void write_job_file(const std::filesystem::path& path, const JobFile& job_file);

}  // namespace sigmaq
