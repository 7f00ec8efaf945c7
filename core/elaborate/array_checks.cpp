#include "core/elaborate/array_checks.h"

#include <fmt/format.h>

#include <numeric>

#include "core/syntax/print.h"

namespace pleat {

std::string SizeChecks::place(NodeId node, Term array) {
    const std::string& text = names_.tree().source->text;
    for (uint32_t at = line_ends_.empty() ? 0 : UINT32_MAX; at <= text.size(); at++) {
        if (at == text.size() || text[at] == '\n') line_ends_.push_back(at);
    }
    const auto line = std::ranges::lower_bound(line_ends_, names_.tree()[node].begin);
    return (array && array.is(Op::Whole) ? fmt::format("of '{}' ", variable_of(array).name())
                                         : "") +
           fmt::format("at line {}", line - line_ends_.begin() + 1);
}

void SizeChecks::same_size(NodeId node, Term wanted, Term given) {
    // The sizes in a rule are for its proof to compare.
    if (wanted == given || names_.in_pattern()) return;
    const Term claim = eq(wanted, given);
    if (facts().known(claim)) return;
    const bool is_static = !claim.reads_memory() && !out_.mentions_younger(claim, 0);
    const Proof proof = is_static ? oracle_.prove(claim) : Proof();
    if (proof.verdict == Verdict::No) {
        names_.fail(node,
                    fmt::format("size mismatch: this has size {}, where {} is needed",
                                expression_text(given), expression_text(wanted)),
                    claim.contains(Op::Var)
                        ? fmt::format("if they are always equal, say so first: require {}",
                                      expression_text(claim))
                        : "");
    }
    if (!proof)
        add(node,
            check(claim, "size mismatch " + place(node) + ": the size is {}, where {} is needed",
                  {given, wanted}));
}

void SizeChecks::same_shapes(NodeId node, Terms wanted, Terms given) {
    for (size_t i = 0; i < wanted.size(); i++) {
        const Shape shape = shape_of(given[i]);
        const Shape needed = shape_of(wanted[i]);
        for (size_t d = 0; d < shape.size(); d++) same_size(node, needed[d], shape[d]);
    }
}

void SizeChecks::regular(NodeId node, Terms results, size_t age) const {
    for (const Term result : results) {
        for (const Term size : shape_of(result)) {
            if (out_.mentions_younger(size, age))
                names_.fail(node,
                            fmt::format("the size of this result, {}, is known only inside it",
                                        expression_text(size)),
                            "reduce the result, or slice it to a size from outside");
        }
    }
}

void SizeChecks::requirement(NodeId node, Term condition) {
    add(node, check(condition, "the requirement " + place(node) + " does not hold"));
}

void SizeChecks::not_negative(NodeId node, Term size) {
    add(node, check(0 <= size, "the size {} " + place(node) + " is negative", {size}));
}

void SizeChecks::positive(NodeId node, std::string_view what, Term value) {
    add(node, check(0 < value, fmt::format("the {} {{}} {} is not positive", what, place(node)),
                    {value}));
}

void SizeChecks::fits(NodeId node, Term length, Term capacity) {
    if (length == capacity) return;
    add(node,
        check(length <= capacity,
              "the state of the loop " + place(node) + " grows to {} rows, but has room for {}",
              {length, capacity}));
}

void SizeChecks::runs_forward(NodeId node, Range range) {
    add(node, check(range.begin <= range.end, "the range {}..{} " + place(node) + " runs backward",
                    {range.begin, range.end}));
}

void SizeChecks::index(NodeId node, Term index, Term size, Term array) {
    add(node, bounds_check(index, size, place(node, array)));
}

void SizeChecks::slice(NodeId node, Range range, Term size, Term array) {
    const auto [begin, end] = range;
    add(node, check(both(both(0 <= begin, begin <= end), end <= size),
                    "the slice {}..{} " + place(node, array) + " is out of bounds: the size is {}",
                    {begin, end, size}));
}

void SizeChecks::reshape(NodeId node, const Shape& had, const Shape& wanted) {
    const auto product = [](const Shape& shape) {
        return std::accumulate(shape.begin() + 1, shape.end(), shape[0], std::multiplies());
    };
    add(node, check(eq(product(had), product(wanted)),
                    "size mismatch " + place(node) + ": {} elements cannot be reshaped to {}",
                    {product(had), product(wanted)}));
}

}  // namespace pleat
