#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace sigmaq {

// A field of a request, such as Setting{"max_dets"}. Each interface shows it by its own name for it.
struct Setting {
  std::string_view name;
};

using Spelling = std::string (*)(Setting);

inline std::string as_field(Setting setting) { return std::string(setting.name); }

// A line for the user, which may name settings.
class Notice {
 public:
  template <class T>
  static constexpr bool kIsSpelt =
      std::is_same_v<std::decay_t<T>, Setting> || std::is_same_v<std::decay_t<T>, Notice>;

  template <class... Args>
  using Format = fmt::format_string<std::conditional_t<kIsSpelt<Args>, std::string, Args>...>;

  Notice() = default;

  // Any of the arguments may be a Setting or another Notice.
  template <class... Args>
  Notice(Format<Args...> format, Args&&... args) {  // NOLINT(google-explicit-constructor)
    const fmt::string_view pattern = pattern_of(format);
    if constexpr ((kIsSpelt<Args> || ...))
      text_ = [pattern, ... held = kept(args)](Spelling spelling) {
        return filled(pattern, spelt(held, spelling)...);
      };
    else
      *this = plain(filled(pattern, args...));
  }

  static Notice plain(std::string text) {
    Notice notice;
    notice.text_ = [text = std::move(text)](Spelling) { return text; };
    return notice;
  }

  bool empty() const { return !text_; }
  std::string text(Spelling spelling = as_field) const { return empty() ? "" : text_(spelling); }

 private:
  // fmt 9 has only the conversion, which fmt 12 deprecates.
  static fmt::string_view pattern_of(const auto& format) {
    if constexpr (requires { format.get(); })
      return format.get();
    else
      return format;
  }

  template <class... Args>
  static std::string filled(fmt::string_view pattern, const Args&... args) {
    return fmt::vformat(pattern, fmt::make_format_args(args...));
  }

  template <class T>
  static auto kept(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>)
      return std::string(value);
    else
      return value;
  }

  static std::string spelt(Setting setting, Spelling spelling) { return spelling(setting); }
  static std::string spelt(const Notice& notice, Spelling spelling) { return notice.text(spelling); }
  template <class T>
  static const T& spelt(const T& value, Spelling /*spelling*/) {
    return value;
  }

  std::function<std::string(Spelling)> text_;
};

}  // namespace sigmaq
