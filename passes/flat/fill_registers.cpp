// A schedule names a number of lanes once, for all machines. Where this one's vectors are wider,
// neighbouring groups of a vectorised loop become one. That is done only if the last group can be
// masked, so a short loop loses nothing and no copy of the body is added.
#include <fmt/format.h>

#include <algorithm>

#include "core/reason/bounds.h"
#include "core/reason/walk.h"
#include "passes/flat/marks.h"
#include "passes/flat/maskable.h"
#include "passes/passes.h"

namespace pleat {
namespace {

// A shorter loop may be over storage that is held in registers, or that is read back at once.
constexpr int64_t fewest_groups = 2;
constexpr int64_t most_registers = 4;  // For one vector.
constexpr int64_t largest_tile = 512;  // In elements.

int64_t widest_bytes(const Loop& loop) {
    int64_t widest = 1;
    for (const Term each : post_order(loop.body)) {
        const Elem elem = each.is(Op::Store) ? array_of(each).elem() : each.elem();
        if ((floats.has(elem) || integers.has(elem)) && elem != Elem::Index &&
            uses(each, loop.variable))
            widest = std::max<int64_t>(widest, byte_width(elem));
    }
    return widest;
}

// The schedule was checked only for iterations of one group. Each must keep to an element of its
// own in every array that is written. Stores are known to be dense.
bool has_independent_iterations(const Loop& loop) {
    TermMap<Term> written_at;
    const std::vector<Term> inner_loops = find_all(loop.body, Op::For);
    for (const Term each : find_all(loop.body, Op::Store)) {
        const Term position = Store::of(each).position;
        const auto moves_it = [&](Term inner) { return uses(position, Loop::of(inner).variable); };
        if (position.reads_memory() || std::ranges::any_of(inner_loops, moves_it) ||
            written_at.try_emplace(array_of(each), position).first->second != position)
            return false;
    }
    return std::ranges::all_of(find_all(loop.body, Op::Load), [&](Term each) {
        const auto written = written_at.find(array_of(each));
        return written == written_at.end() || written->second == Load::of(each).position;
    });
}

// What the groups cover between them, if each starts where the one before it ends.
std::optional<Range> covered(Compilation& compilation, const Loop& groups, int64_t lanes) {
    const Range group = Loop::of(groups.body).range;
    const std::optional<Linear> start = linear_in(group.begin, groups.variable);
    if (!start || start->coefficient != lanes || group.extent().reads_memory() ||
        groups.range.extent().reads_memory())
        return std::nullopt;
    const Term first = substitute(group.begin, groups.variable, groups.range.begin);
    // A split rounds its length up to whole groups.
    const Term count = compilation.simplify(groups.range.extent());
    const bool is_rounded = count.is(Op::Div) && count.right().is_constant(lanes);
    const Term length = is_rounded ? count.left() - (lanes - 1) : count * lanes;
    const Term last_end = substitute(group.end, groups.variable, groups.range.end - 1);
    for (const Term end : {first + length, min(last_end, first + count * lanes)}) {
        const Range whole = compilation.simplify(Range{first, end});
        const FactScope scope(compilation.facts());
        enter_body(compilation.facts(), groups.term());
        if (compilation.known(eq(group.end, min(group.begin + lanes, whole.end)))) return whole;
    }
    return std::nullopt;
}

int64_t looped_lanes(int64_t full, int64_t longest) {
    while (longest < full * fewest_groups && full > 1) full /= 2;
    return full;
}

// A row that is no multiple of the register becomes one vector, whose last register is part full.
int64_t unrolled_lanes(int64_t asked, int64_t full, int64_t longest, int64_t copies) {
    if (longest <= asked * (copies - 1) || longest > asked * copies) return asked;
    if (longest % std::max(asked, full) == 0) return full;
    return longest <= full * most_registers ? longest : asked;
}

// In a loop that accumulates, a tile stays in registers only if it is stored as wide as it is read.
bool has_narrow_stores(const Allocate& tile) {
    int64_t narrowest_store = max_lanes;
    int64_t widest = 0;
    for (const Term each : find_all(tile.body, Op::For)) {
        const Loop loop = Loop::of(each);
        if (!loop.has(Attribute::Vectorized) || !uses(each, tile.array)) continue;
        widest = std::max(widest, loop.copies());
        const auto is_of_tile = [&](Term store) { return array_of(store) == tile.array; };
        if (std::ranges::any_of(find_all(each, Op::Store), is_of_tile))
            narrowest_store = std::min(narrowest_store, loop.copies());
    }
    return narrowest_store < widest;
}

class RegisterFiller {
public:
    explicit RegisterFiller(Compilation& compilation) : compilation_(compilation) {}

    void run() {
        compilation_.pipeline.body = visit(compilation_.pipeline.body);
        for (const Change& each : changes_) record(each);
    }

private:
    struct Change {
        Loop groups;
        int64_t lanes;
    };

    Term visit(Term statement) {
        if (!statement.contains(Op::For)) return statement;
        if (statement.is(Op::For)) {
            if (Loop::of(statement).has(Attribute::Vectorized)) return statement;
            if (const Term wider = filled(Loop::of(statement))) return wider;
        }
        const size_t outside = changes_.size();
        const Term result =
            compilation_.map_children(statement, [&](Term child) { return visit(child); });
        if (result == statement || !is_tile(statement) ||
            !has_narrow_stores(Allocate::of(result)) || has_narrow_stores(Allocate::of(statement)))
            return result;
        changes_.resize(outside);
        return statement;
    }

    static bool is_tile(Term statement) {
        const Term stack = statement.is(Op::Allocate)
                               ? find_attribute(attributes_of(statement), Attribute::Stack)
                               : Term();
        return stack && stack.operand().payload() <= largest_tile;
    }

    // Null if the loop stays as it is.
    Term filled(const Loop& groups) {
        const bool is_unrolled = !!groups.has(Attribute::Unrolled);
        if (groups.attributes.arity() > (is_unrolled ? 1 : 0) || !groups.body.is(Op::For))
            return {};
        const Loop group = Loop::of(groups.body);
        if (!group.has(Attribute::Vectorized) || group.attributes.arity() > 1 ||
            uses(group.body, groups.variable) || !has_maskable_body(compilation_, group) ||
            !has_independent_iterations(group))
            return {};
        const int64_t asked = group.copies();
        const int64_t full = compilation_.target.preferred_bytes / widest_bytes(group);
        if (full <= asked && !is_unrolled) return {};
        const std::optional<Range> whole = covered(compilation_, groups, asked);
        // A window that slides along the loop is long only in its first iteration.
        if (!whole || whole->extent().contains(Op::Select)) return {};
        const int64_t longest =
            compilation_.oracle.upper_bound(compilation_.simplify(whole->extent()), Tier::Facts)
                .value_or(INT64_MAX);
        const int64_t lanes = is_unrolled ? unrolled_lanes(asked, full, longest, groups.copies())
                                          : looped_lanes(full, longest);
        if (lanes <= asked || lanes < fewest_masked_lanes) return {};
        changes_.push_back({groups, lanes});

        const auto vector = [&](Range range) {
            return marked(serial_loop(group.variable, range, group.body), Attribute::Vectorized,
                          lanes);
        };
        if (lanes == longest) return compilation_.simplify(vector(*whole));
        const Term begin = whole->begin + groups.variable * lanes;
        const Range count{like(begin, 0), (whole->extent() + (lanes - 1)) / lanes};
        const Term loop =
            serial_loop(groups.variable, count, vector({begin, min(begin + lanes, whole->end)}));
        return compilation_.simplify(
            is_unrolled ? marked(loop, Attribute::Unrolled, longest / lanes) : loop);
    }

    // Both directives are met, though not in the form that `check_requests` looks for.
    void record(const Change& change) {
        const Loop group = Loop::of(change.groups.body);
        Context& context = compilation_.context();
        const Term wider = attribute(context, Attribute::Vectorized, {context.index(change.lanes)});
        std::erase(compilation_.requests,
                   LoopRequest{change.groups.variable, change.groups.copying()});
        std::ranges::replace(compilation_.requests, LoopRequest{group.variable, group.copying()},
                             LoopRequest{group.variable, wider});
        compilation_.remark(
            group.variable,
            fmt::format("the loop '{}' takes {} lanes, not {}, to fill the registers",
                        group.variable.name(), change.lanes, group.copies()));
    }

    Compilation& compilation_;
    std::vector<Change> changes_;
};

}  // namespace

void fill_registers(Compilation& compilation) {
    if (compilation.target.has_masks) RegisterFiller(compilation).run();
}

}  // namespace pleat
