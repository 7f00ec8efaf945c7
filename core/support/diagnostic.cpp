#include "core/support/diagnostic.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <numeric>

#include "core/support/files.h"

namespace pleat {
namespace {

constexpr size_t most_shown = 50;
constexpr size_t excerpt_margin = 80;

size_t line_start(const Location& where) {
    return where.begin == 0 ? 0 : where.source->text.rfind('\n', where.begin - 1) + 1;
}

bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

// The source line, cut to what is near the place, over a line that points at the place.
std::string excerpt(const Location& where) {
    const std::string& text = where.source->text;
    const size_t line_end = std::min(text.find('\n', where.begin), text.size());
    const size_t from =
        where.begin - std::min<size_t>(where.begin - line_start(where), excerpt_margin);
    const size_t to = std::min(line_end, where.begin + excerpt_margin);
    std::string shown;
    std::string pointer;
    for (size_t i = from; i < to; i++) {
        shown += static_cast<unsigned char>(text[i]) < ' ' ? ' ' : text[i];
        if (continues_character(text[i]) || i == where.begin || i >= where.end) continue;
        pointer += i < where.begin ? ' ' : '~';
    }
    pointer.insert(std::min(pointer.find('~'), pointer.size()), "^");
    return fmt::format("\n    {}\n    {}", shown, pointer);
}

std::string render_all(const std::vector<Diagnostic>& diagnostics) {
    std::string text;
    for (size_t i = 0; i < std::min(diagnostics.size(), most_shown); i++) {
        text += (i == 0 ? "" : "\n") + render(diagnostics[i]);
    }
    if (diagnostics.size() > most_shown) {
        text += fmt::format("\nand {} more errors", diagnostics.size() - most_shown);
    }
    return text;
}

// Swapping two neighbours counts as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
    std::iota(cost[0].begin(), cost[0].end(), 0);
    for (size_t i = 1; i <= a.size(); i++) {
        cost[i][0] = i;
        for (size_t j = 1; j <= b.size(); j++) {
            cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost.back().back();
}

}  // namespace

SourcePtr make_source(std::string name, std::string text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    boost::replace_all(text, "\r\n", "\n");
    std::ranges::replace(text, '\r', '\n');
    return std::make_shared<Source>(Source{std::move(name), std::move(text)});
}

SourcePtr read_source(const std::filesystem::path& path) {
    return make_source(path.string(), read_file(path, max_source_bytes));
}

int Location::line() const {
    return 1 +
           static_cast<int>(std::count(source->text.begin(), source->text.begin() + begin, '\n'));
}

int Location::column() const {
    const auto start = source->text.begin();
    return 1 + static_cast<int>(
                   std::count_if(start + static_cast<ptrdiff_t>(line_start(*this)), start + begin,
                                 [](char byte) { return !continues_character(byte); }));
}

std::string_view Location::text() const {
    return std::string_view(source->text).substr(begin, end - begin);
}

std::string to_string(const Location& where) {
    return where.source ? fmt::format("{}:{}:{}", where.source->name, where.line(), where.column())
                        : "";
}

std::string render(const Diagnostic& diagnostic, std::string_view severity) {
    const auto& [where, message, hint] = diagnostic;
    std::string text = fmt::format("{}: {}", severity, message);
    if (where.source) text = to_string(where) + ": " + text + excerpt(where);
    return hint.empty() ? text : text + "\n    hint: " + hint;
}

Error::Error(std::vector<Diagnostic> diagnostics)
    : std::runtime_error(render_all(diagnostics)), diagnostics_(std::move(diagnostics)) {}

void ErrorList::throw_if_any() const {
    if (!diagnostics_.empty()) throw Error(diagnostics_);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
    size_t nearest = 2 + std::min<size_t>(word.size() / 4, 3);
    std::string hint;
    if (word.size() > 64) return hint;
    for (const std::string& candidate : candidates) {
        const size_t distance = edit_distance(word, std::string_view(candidate).substr(0, 80));
        if (distance == 0 || distance >= nearest || distance >= word.size()) continue;
        nearest = distance;
        hint = fmt::format("did you mean '{}'?", candidate);
    }
    return hint;
}

}  // namespace pleat
