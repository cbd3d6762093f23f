#include "common/protocol/job_file.h"

#include <zmq.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/protocol/codec.h"
#include "common/support/atomic_file.h"
#include "common/support/errors.h"

namespace sigmaq {
namespace {

constexpr const char* kJobFileFormat = "sigmaq-job";
constexpr int kJobFileVersion = 1;
constexpr std::size_t kMostJobFileBytes = 4096;
constexpr std::size_t kKeyLetters = 40;
using KeyText = std::array<char, kKeyLetters + 1>;

bool consists_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || punctuation.find(char(letter)) != std::string_view::npos;
  });
}

bool is_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']'))
    return consists_of(host.substr(1, host.size() - 2), ":.%");
  return host == "*" || (host.size() <= 253 && consists_of(host, ".-_") && std::isalnum(host.front()) != 0);
}

std::optional<Address> address_from(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !is_host(text.substr(0, colon))) return std::nullopt;
  Address address{std::string(text.substr(0, colon))};
  const auto [end, error] = std::from_chars(text.begin() + colon + 1, text.end(), address.port);
  return error == std::errc() && end == text.end() ? std::optional(address) : std::nullopt;
}

std::optional<KeyPair> keys_from(const std::string& secret) {
  KeyText derived{};
  if (secret.size() != kKeyLetters || !consists_of(secret, ".-:+=^!/*?&<>()[]{}@%$#") ||
      zmq_curve_public(derived.data(), secret.c_str()) != 0)
    return std::nullopt;
  return KeyPair{derived.data(), secret};
}

}  // namespace

Address Address::parse(std::string_view text) {
  if (const auto address = address_from(text)) return *address;
  throw InputError("'{}' is not an address: write HOST:PORT, like 127.0.0.1:5555", printable(text));
}

std::string Address::text() const { return fmt::format("{}:{}", host, port); }

KeyPair KeyPair::generate() {
  KeyText public_key{}, secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0)
    throw std::runtime_error("this libzmq was built without CURVE");
  return {public_key.data(), secret_key.data()};
}

JobFile parse_job_file(std::string_view text, std::string_view name) {
  const auto json =
      text.size() > kMostJobFileBytes ? nlohmann::json() : nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object() || !json.contains("format") || json["format"] != kJobFileFormat)
    throw InputError("{}: not a job file of sigmaq-taskserver, or a damaged one", name);
  if (!json.contains("version") || json["version"] != kJobFileVersion)
    throw InputError("{}: not a job file of version {}, which this release reads", name, kJobFileVersion);
  const auto field = [&](const char* key, const auto& convert) {
    const auto value =
        convert(json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "");
    if (!value) throw InputError("{}: \"{}\" is missing or damaged", name, key);
    return *value;
  };
  return {field("address", address_from), field("listen", address_from), field("server_key", keys_from),
          field("client_key", keys_from)};
}

std::string format_job_file(const JobFile& job_file) {
  const nlohmann::json json = {{"format", kJobFileFormat},
                               {"version", kJobFileVersion},
                               {"address", job_file.address.text()},
                               {"listen", job_file.listen.text()},
                               {"server_key", job_file.server.secret_key},
                               {"client_key", job_file.client.secret_key}};
  return json.dump(2) + '\n';
}

std::optional<JobFile> read_job_file(const std::filesystem::path& path) {
  std::error_code error;
  const auto status = std::filesystem::status(path, error);
  // On NFS, a file that another node has just replaced is stale for a moment.
  if (status.type() == std::filesystem::file_type::not_found || error.value() == ESTALE) return std::nullopt;
  if (!error && !std::filesystem::is_regular_file(status))
    throw InputError("{}: a job file must be a plain file", path.string());
  std::ifstream file(path, std::ios::binary);
  if (!file && (errno == ESTALE || errno == ENOENT)) return std::nullopt;
  if (!file) throw InputError("cannot read {}: {}", path.string(), std::generic_category().message(errno));
  std::string text(kMostJobFileBytes + 1, '\0');
  text.resize(file.read(text.data(), std::streamsize(text.size())).gcount());
  if (text.empty()) return std::nullopt;
  return parse_job_file(text, path.string());
}

void write_job_file(const std::filesystem::path& path, const JobFile& job_file) {
  const std::string text = format_job_file(job_file);
  write_atomically(path, std::as_bytes(std::span(text)), 0600);
}

}  // namespace sigmaq
