#include "core/syntax/tree_builder.h"

#include <fmt/format.h>

#include <cctype>

namespace pleat {
namespace {

constexpr int run_floor = -1;
constexpr int tab_width = 8;

bool is_word_character(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

}  // namespace

void TreeBuilder::close(Form form, uint32_t mark, const char* begin, const char* end, Op op) {
    tree.nodes.push_back({form, op, offset(begin), offset(std::max(begin, end)), mark});
}

void TreeBuilder::adopt(int count, Form form, const char* begin, const char* end, Op op) {
    uint32_t first = mark();
    for (int i = 0; i < count; i++) first = tree.nodes[first - 1].first;
    close(form, first, begin, end, op);
}

void TreeBuilder::begin_run(const char* at) {
    enter(at);
    waiting_.push_back({Form::Group, Op::Const, run_floor, 0, at, at});
}

void TreeBuilder::end_run() {
    while (waiting_.back().precedence != run_floor) reduce();
    waiting_.pop_back();
    leave();
}

void TreeBuilder::prefix(const char* begin, const char* end) {
    const Op op = *op_spelled({begin, end}, Notation::Prefix);
    waiting_.push_back({Form::Operator, op, info(op).precedence, 1, begin, end});
}

void TreeBuilder::let_prefix(const char* begin, const char* end) {
    waiting_.push_back({Form::LetIn, Op::Const, 0, 2, begin, end});
}

void TreeBuilder::infix(const char* begin, const char* end) {
    const std::string_view sign(begin, end);
    const bool reversed = sign == ">" || sign == ">=";
    const Op op = reversed ? (sign == ">" ? Op::Lt : Op::Le) : *op_spelled(sign, Notation::Infix);
    while (waiting_.back().precedence >= info(op).precedence) {
        if (info(op).typing == Typing::Compare &&
            waiting_.back().precedence == info(op).precedence) {
            fail(begin, "comparisons do not chain", "write a < b && b < c");
        }
        reduce();
    }
    waiting_.push_back(
        {reversed ? Form::Reversed : Form::Operator, op, info(op).precedence, 2, begin, end});
}

void TreeBuilder::reduce() {
    const Waiting top = waiting_.back();
    waiting_.pop_back();
    adopt(top.arity, top.form, top.begin, top.end, top.op);
}

void TreeBuilder::enter(const char* at) {
    // The outermost expression, and the body of a pipeline, are inside no bracket.
    if (depth_++ > max_nesting) {
        fail(at, fmt::format("brackets are nested more than {} deep", max_nesting),
             "name inner parts with let");
    }
}

bool TreeBuilder::opens_line(const char* at) const {
    const char* start = tree.source->text.data();
    while (at > start && (at[-1] == ' ' || at[-1] == '\t')) at--;
    return at == start || at[-1] == '\n';
}

int TreeBuilder::indentation(const char* at) const {
    const char* start = tree.source->text.data();
    while (at > start && at[-1] != '\n') at--;
    int width = 0;
    for (; *at == ' ' || *at == '\t'; at++) width += *at == ' ' ? 1 : tab_width - width % tab_width;
    return width;
}

bool TreeBuilder::continues_item(const char* at) const {
    return item == nullptr || at == item || open_brackets > 0 || !opens_line(at) ||
           indentation(at) > indentation(item);
}

void TreeBuilder::recover(uint32_t mark) {
    tree.nodes.resize(mark);
    waiting_.clear();
    item = nullptr;
    open_brackets = 0;
    depth_ = 0;
}

void TreeBuilder::fail(const char* at, std::string message, std::string hint) const {
    throw Error({tree.source, offset(at), offset(at)}, std::move(message), std::move(hint));
}

void TreeBuilder::expected(const char* at, const char* end, std::string_view what) const {
    if (at == end || !continues_item(at)) {
        const char* start = tree.source->text.data();
        const bool indenting_helps = at != end && *at != '}';
        while (at > start && std::isspace(static_cast<unsigned char>(at[-1])) != 0) at--;
        fail(
            at, fmt::format("expected {}, but the line ends", what),
            indenting_helps ? "a line continues the one above only if it is indented further" : "");
    }
    const char* after = std::find_if_not(at, std::min(at + 40, end), is_word_character);
    const std::string found =
        std::isprint(static_cast<unsigned char>(*at)) != 0
            ? fmt::format("'{}'", std::string_view(at, std::max(after, at + 1)))
            : fmt::format("the byte 0x{:02x}", static_cast<unsigned char>(*at));
    fail(at, fmt::format("expected {}, found {}", what, found));
}

}  // namespace pleat
