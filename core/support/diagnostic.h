// Source text, places in it, and the one exception that bad input raises.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

struct Source {
    std::string name;
    std::string text;
};
using SourcePtr = std::shared_ptr<const Source>;

// Drops a byte-order mark.
SourcePtr make_source(std::string name, std::string text);
SourcePtr read_source(const std::filesystem::path& path);

struct Location {
    SourcePtr source;  // Null for what came from no text.
    uint32_t begin = 0;
    uint32_t end = 0;

    int line() const;
    int column() const;
    std::string_view text() const;
};

// `file:line:column`.
std::string to_string(const Location& where);

struct Diagnostic {
    Location where;
    std::string message;
    std::string hint;
};

// The place, the message, the source line with a caret, and the hint.
std::string render(const Diagnostic& diagnostic, std::string_view severity = "error");

class Error : public std::runtime_error {
public:
    explicit Error(std::vector<Diagnostic> diagnostics);
    Error(Location where, std::string message, std::string hint = "")
        : Error(std::vector<Diagnostic>{{std::move(where), std::move(message), std::move(hint)}}) {}
    explicit Error(std::string message) : Error(Location(), std::move(message)) {}

    const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

private:
    std::vector<Diagnostic> diagnostics_;
};

// Gathers errors, so that one run reports several.
class ErrorList {
public:
    void add(Diagnostic diagnostic) { diagnostics_.push_back(std::move(diagnostic)); }
    template <typename Work>
    void attempt(Work work) {
        try {
            work();
        } catch (const Error& error) {
            for (const Diagnostic& each : error.diagnostics()) add(each);
        }
    }
    void throw_if_any() const;

private:
    std::vector<Diagnostic> diagnostics_;
};

// "did you mean 'x'?" for the nearest candidate, or nothing if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace pleat
