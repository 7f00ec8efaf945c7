#include "core/syntax/index_reader.h"

#include <charconv>
#include <cstring>
#include <utility>

namespace pleat {
namespace {

// Scaling an open sum again and again would be quadratic.
constexpr size_t longest_scaled = 64;

}  // namespace

[[gnu::flatten]] Term IndexReader::read(NodeId root) {
    values_.clear();
    summands_.clear();
    for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        if (tree_.form(node) == Form::Word) {
            at += recall(node);
        } else if (!step(node)) {
            return {};
        }
    }
    return pop();
}

void IndexReader::push(Term term) {
    const bool is_number = term.is(Op::Const) && term.elem() == Elem::Index;
    values_.push_back({static_cast<uint32_t>(summands_.size()), term.elem() == Elem::Bool,
                       is_number ? term.payload() : 0});
    if (!is_number) summands_.push_back({term, 1});
}

// Null if a coefficient overflows.
Term IndexReader::pop() {
    const Value top = values_.back();
    values_.pop_back();
    const size_t count = summands_.size() - top.first;
    if (count == 0) return context_.index(top.constant);
    Term term = summands_.back().atom;
    if (count == 1 && summands_.back().coefficient == 1 && top.constant != 0 && !term.is(Op::Add)) {
        term = context_.make(Op::Add, Elem::Index, {term, context_.index(top.constant)});
    } else if (count > 1 || top.constant != 0 || summands_.back().coefficient != 1) {
        summands_.push_back({Term(), top.constant});
        term = canonical_.sum(Elem::Index, std::span(summands_).subspan(top.first));
    }
    summands_.resize(top.first);
    return term;
}

bool IndexReader::step(NodeId node) {
    switch (tree_.form(node)) {
    case Form::Whole: {
        const std::string_view text = tree_.text(node);
        int64_t value = 0;
        const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
        values_.push_back({static_cast<uint32_t>(summands_.size()), false, value});
        return failure == std::errc() && end == text.end();
    }
    case Form::Name: {
        const std::string_view name = tree_.text(node);
        push(name == "true" || name == "false" ? context_.truth(name == "true") : variable(name));
        return true;
    }
    // Brackets around one expression.
    case Form::Tuple:
        return tree_[node].first < static_cast<uint32_t>(node) &&
               tree_.nodes[static_cast<uint32_t>(node) - 1].first == tree_[node].first;
    case Form::Call: return call(node);
    case Form::Operator:
    case Form::Reversed: return operate(tree_[node].op, tree_.form(node) == Form::Reversed);
    default: return false;
    }
}

Term IndexReader::variable(std::string_view name) {
    auto& [last_name, term] = recent_[static_cast<unsigned char>(name.back()) % recent_.size()];
    if (last_name != name) term = context_.variable(last_name = name);
    return term;
}

bool IndexReader::call(NodeId node) {
    const uint32_t word = tree_[node].first;
    size_t arguments = 0;
    for (auto at = static_cast<uint32_t>(node); at > word + 1; at = tree_.nodes[at - 1].first)
        arguments++;
    const std::string_view name = tree_.text(static_cast<NodeId>(word));
    if (arguments != 2 || (name != "min" && name != "max") ||
        !operate(name == "min" ? Op::Min : Op::Max, false))
        return false;
    if (values_.back().first < summands_.size())
        entry_for(tree_[node].begin) = {tree_.text(node), static_cast<uint32_t>(node) - word,
                                        summands_.back().atom};
    return true;
}

IndexReader::KnownCall& IndexReader::entry_for(uint32_t begin) {
    std::array<uint64_t, 2> opening{};
    const std::string& text = tree_.source->text;
    if (begin + sizeof opening <= text.size())
        std::memcpy(opening.data(), &text[begin], sizeof opening);
    return calls_[(opening[0] + opening[1] * 31) * 0x9e3779b97f4a7c15 >> 56];
}

// If the call that opens with this word has been read before, the number of nodes to skip.
uint32_t IndexReader::recall(NodeId word) {
    const KnownCall& known = entry_for(tree_[word].begin);
    if (!known.term ||
        !std::string_view(tree_.source->text).substr(tree_[word].begin).starts_with(known.text))
        return 0;
    push(known.term);
    return known.nodes;
}

bool IndexReader::scale_top(int64_t factor) {
    Value& top = values_.back();
    if (summands_.size() - top.first > longest_scaled) {
        const Term whole = pop();
        if (!whole) return false;
        push(whole);
    }
    bool fits = scale(top.constant, factor, Elem::Index);
    for (size_t i = top.first; i < summands_.size(); i++)
        fits &= scale(summands_[i].coefficient, factor, Elem::Index);
    return fits;
}

// The summands of the two operands already lie side by side.
bool IndexReader::add() {
    const Value right = values_.back();
    values_.pop_back();
    Value& left = values_.back();
    return !left.is_condition && !right.is_condition &&
           !__builtin_add_overflow(left.constant, right.constant, &left.constant);
}

// For two operands of which one is a constant.
bool IndexReader::multiply() {
    const Value right = values_.back();
    values_.pop_back();
    return scale_top(right.first == summands_.size()
                         ? right.constant
                         : std::exchange(values_.back().constant, right.constant));
}

bool IndexReader::operate(Op op, bool is_reversed) {
    if (op == Op::Add) return add();
    const OpInfo& row = info(op);
    const bool takes_conditions = row.operands == only_bool;
    const Value right = values_.back();
    const Value left = values_[values_.size() - row.arity];
    if (left.is_condition != takes_conditions || right.is_condition != takes_conditions)
        return false;
    if (!takes_conditions && !row.operands.has(Elem::Index)) return false;

    if ((op == Op::Neg || op == Op::Sub) && !scale_top(-1)) return false;
    if (op == Op::Neg) return true;
    if (op == Op::Sub) return add();
    if (op == Op::Mul && (left.first == right.first || right.first == summands_.size()))
        return multiply();

    std::array<Term, 2> operands;
    for (int i = row.arity; i-- > 0;) {
        if (!(operands[is_reversed ? 1 - i : i] = pop())) return false;
    }
    const Head head{op, row.typing == Typing::Compare ? Elem::Bool : operands[0].elem()};
    // A chain of `&&` has no brackets to bound it, and collecting it link by link would be
    // quadratic.
    const bool is_link = associates(op, Elem::Bool) && takes_conditions &&
                         !operands[0].is(Op::Const) && !operands[1].is(Op::Const);
    const Term term = is_link ? context_.make(op, head.type, operands)
                              : canonical_.build(head, Terms(operands).first(row.arity));
    if (term) push(term);
    return static_cast<bool>(term);
}

}  // namespace pleat
