// Decides where memory comes from: which loop it is allocated in, and whether stack or heap.
#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/nest.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int64_t largest_unasked_on_stack = 4 << 10;
// For all of a pipeline's arrays together.
constexpr int64_t stack_budget = 1 << 20;

class Hoister {
public:
    explicit Hoister(Compilation& compilation) : compilation_(compilation) {}

    // Gives the statement without its hoisted allocations, which are added to `rising`.
    Term lift(Term statement, std::vector<Allocate>& rising) {
        if (!statement.contains(Op::Allocate)) return statement;
        std::vector<Allocate> inner;
        statement = compilation_.map_children(statement, [&](Term child) {
            std::vector<Allocate> found;
            child = lift(child, found);
            if (statement.is(Op::For)) child = land(child, statement[0].name(), found);
            for (const Allocate& each : found) {
                if (statement.is(Op::Fork) &&
                    std::ranges::count(inner, each.array, &Allocate::array) > 0)
                    fail(each, "would race if it were hoisted out of the two tasks that use it");
                merge(inner, each);
            }
            return child;
        });
        for (Allocate& each : inner) merge(rising, widened(each, statement));
        if (!statement.is(Op::Allocate) || !find_attribute(statement[2], Attribute::Hoisted))
            return statement;
        merge(rising, Allocate::of(statement));
        return statement.last();
    }

    Term land(Term body, std::string_view loop, std::vector<Allocate>& rising) {
        std::erase_if(rising, [&](Allocate each) {
            if (target_of(each) != loop) return false;
            each.attributes = without_attribute(each.attributes, Attribute::Hoisted);
            each.body = body;
            body = each.term();
            return true;
        });
        return body;
    }

    // At the root, memory is allocated only once the checks on entry have passed.
    Term lift_to_root(Term body) {
        if (body.is(Op::If) && is_nothing(body[2]))
            return compilation_.map_children(body, [&](Term child) { return lift_to_root(child); });
        if (body.is(Op::Block) && std::ranges::count(body.operands(), Op::Check, &Term::op) + 1 ==
                                      std::ssize(body.operands())) {
            return compilation_.map_children(body, [&](Term child) { return lift_to_root(child); });
        }
        std::vector<Allocate> rising;
        body = land(lift(body, rising), "root", rising);
        if (!rising.empty())
            fail(rising[0],
                 fmt::format("cannot be hoisted to '{}', which is not a loop around its storage",
                             target_of(rising[0])));
        return body;
    }

    Term choose_memory(Term statement) {
        Allocate allocate = Allocate::of(compilation_.rewrite_inside(
            statement, Op::Allocate, [&](Term inner) { return choose_memory(inner); }));
        if (find_attribute(allocate.attributes, Attribute::Heap)) return allocate.term();
        const bool is_asked =
            static_cast<bool>(find_attribute(allocate.attributes, Attribute::Stack));
        Wide elements = 1;
        for (const Term extent : allocate.extents) {
            const int64_t most =
                compilation_.oracle.upper_bound(extent, is_asked ? Tier::Solver : Tier::Facts)
                    .value_or(stack_budget + 1);
            elements = std::min<Wide>(elements * std::max<int64_t>(most, 1), stack_budget + 1);
        }
        const auto bytes = static_cast<int64_t>(elements) * byte_width(allocate.array.elem());
        if (stack_used_ + bytes > stack_budget || (!is_asked && bytes > largest_unasked_on_stack)) {
            if (is_asked)
                fail(allocate, fmt::format("cannot go on the stack: it is not known to fit in the "
                                           "{} KiB that a pipeline may use",
                                           stack_budget >> 10));
            return allocate.term();
        }
        stack_used_ += bytes;
        Context& context = statement.context();
        allocate.attributes = appended(
            without_attribute(allocate.attributes, Attribute::Stack),
            attribute(context, Attribute::Stack, {context.index(static_cast<int64_t>(elements))}));
        return allocate.term();
    }

private:
    static std::string_view target_of(const Allocate& allocate) {
        return find_attribute(allocate.attributes, Attribute::Hoisted)[0].name();
    }

    [[noreturn]] void fail(const Allocate& allocate, const std::string& message) const {
        const Term owner = find_attribute(allocate.attributes, Attribute::PartOf);
        throw Error(compilation_.pipeline.location_of(allocate.array),
                    fmt::format("'{}' {}", (owner ? owner[0] : allocate.array).name(), message));
    }

    static void merge(std::vector<Allocate>& all, const Allocate& allocate) {
        const auto same = std::ranges::find(all, allocate.array, &Allocate::array);
        if (same == all.end()) return all.push_back(allocate);
        std::vector<Term> extents = same->extents;
        for (size_t d = 0; d < extents.size(); d++)
            extents[d] = max(extents[d], allocate.extents[d]);
        same->extents = extents;
    }

    // Large enough for every run of the statement's body. Positions keep their own strides.
    Allocate widened(Allocate allocate, Term statement) {
        if (statement.is(Op::For) && !Loop::of(statement).is_serial()) {
            fail(allocate,
                 fmt::format("would race if it were hoisted out of the parallel loop '{}'",
                             statement[0].name()));
        }
        std::vector<Term> extents = allocate.extents;
        for (Term& extent : extents) {
            extent = largest_over(compilation_, extent, statement);
            if (!extent)
                fail(allocate, fmt::format("cannot be hoisted: its size has no bound over '{}'",
                                           statement[0].name()));
        }
        allocate.extents = extents;
        return allocate;
    }

    Compilation& compilation_;
    int64_t stack_used_ = 0;
};

}  // namespace

void hoist_storage(Compilation& compilation) {
    Hoister hoister(compilation);
    const Term hoisted = hoister.lift_to_root(compilation.pipeline.body);
    compilation.pipeline.body = compilation.rewrite(
        hoisted, Op::Allocate, [&](Term each) { return hoister.choose_memory(each); });
}

}  // namespace pleat
