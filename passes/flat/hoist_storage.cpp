// Decides where memory comes from: which loop it is allocated in, and whether stack or heap.
// Written against the public headers alone, as a user's pass would be.
#include <fmt/format.h>
#include <pleat/pass.h>

#include <algorithm>

namespace pleat::ir {
namespace {

constexpr int64_t largest_unasked_on_stack = 4 << 10;
// For all of a pipeline's arrays together.
constexpr int64_t stack_budget = 1 << 20;

class Hoister {
public:
    explicit Hoister(Editor& editor) : editor_(editor) {}

    // Gives the statement without its hoisted allocations, which are added to `rising`.
    Stmt lift(Stmt statement, std::vector<Allocate>& rising) {
        if (!statement.contains(Kind::Allocate)) return statement;
        const std::optional<Loop> loop = statement.as<Loop>();
        const bool is_fork = statement.kind() == Kind::Fork;
        std::vector<Allocate> inner;
        statement = editor_.map_children(statement, [&](Stmt child) {
            std::vector<Allocate> found;
            child = lift(child, found);
            if (loop) child = land(child, loop->variable.name(), found);
            for (const Allocate& each : found) {
                if (is_fork && std::ranges::count(inner, each.array, &Allocate::array) > 0)
                    fail(each, "would race if it were hoisted out of the two tasks that use it");
                merge(inner, each);
            }
            return child;
        });
        for (const Allocate& each : inner) merge(rising, widened(each, statement));
        const std::optional<Allocate> own = statement.as<Allocate>();
        if (!own || own->attributes.find(Attribute::Hoisted) == nullptr) return statement;
        merge(rising, *own);
        return own->body;
    }

    // At the root, memory is allocated only once the checks on entry have passed.
    Stmt lift_to_root(Stmt body) {
        const std::vector<Stmt> items = body.items();
        const std::optional<If> guard = body.as<If>();
        const bool is_one_after_checks =
            items.size() > 1 &&
            std::ranges::count(items, Kind::Check, &Stmt::kind) + 1 == std::ssize(items);
        if ((guard && guard->otherwise.empty()) || is_one_after_checks)
            return editor_.map_children(body, [&](Stmt child) { return lift_to_root(child); });
        std::vector<Allocate> rising;
        body = land(lift(body, rising), "root", rising);
        if (!rising.empty())
            fail(rising.front(),
                 fmt::format("cannot be hoisted to '{}', which is not a loop around its storage",
                             target_of(rising.front())));
        return body;
    }

    Stmt choose_memory(Allocate allocate) {
        if (allocate.attributes.find(Attribute::Heap) != nullptr) return allocate;
        const bool is_asked = allocate.attributes.find(Attribute::Stack) != nullptr;
        const auto effort = is_asked ? Editor::Effort::Solver : Editor::Effort::Facts;
        constexpr int64_t too_many = stack_budget + 1;
        int64_t elements = 1;
        for (const Expr extent : allocate.extents) {
            const int64_t most = editor_.upper_bound(extent, effort).value_or(too_many);
            elements = std::min(elements * std::clamp<int64_t>(most, 1, too_many), too_many);
        }
        const int64_t bytes = elements * allocate.array.element().bytes();
        if (stack_used_ + bytes > stack_budget || (!is_asked && bytes > largest_unasked_on_stack)) {
            if (is_asked)
                fail(allocate, fmt::format("cannot go on the stack: it is not known to fit in the "
                                           "{} KiB that a pipeline may use",
                                           stack_budget >> 10));
            return allocate;
        }
        stack_used_ += bytes;
        allocate.attributes.remove(Attribute::Stack);
        allocate.attributes.push_back({Attribute::Stack, {editor_.constant(elements)}});
        return allocate;
    }

private:
    static Stmt land(Stmt body, std::string_view loop, std::vector<Allocate>& rising) {
        std::erase_if(rising, [&](Allocate each) {
            if (target_of(each) != loop) return false;
            each.attributes.remove(Attribute::Hoisted);
            each.body = body;
            body = each;
            return true;
        });
        return body;
    }

    static std::string_view target_of(const Allocate& allocate) {
        return allocate.attributes.find(Attribute::Hoisted)->name;
    }

    [[noreturn]] void fail(const Allocate& allocate, const std::string& message) const {
        const Attribute* owner = allocate.attributes.find(Attribute::PartOf);
        const std::string_view name = owner != nullptr ? owner->name : allocate.array.name();
        editor_.fail(fmt::format("'{}' {}", name, message), allocate.array);
    }

    static void merge(std::vector<Allocate>& all, const Allocate& allocate) {
        const auto same = std::ranges::find(all, allocate.array, &Allocate::array);
        if (same == all.end()) return all.push_back(allocate);
        for (size_t d = 0; d < allocate.extents.size(); d++)
            same->extents[d] = max(same->extents[d], allocate.extents[d]);
    }

    // Large enough for every run of the statement's body. Positions keep their own strides.
    Allocate widened(Allocate allocate, Stmt statement) {
        if (const auto loop = statement.as<Loop>(); loop && !loop->is_serial()) {
            fail(allocate,
                 fmt::format("would race if it were hoisted out of the parallel loop '{}'",
                             loop->variable.name()));
        }
        for (Expr& extent : allocate.extents) {
            const std::optional<Expr> most = editor_.largest_over(extent, statement);
            if (!most)
                fail(allocate, fmt::format("cannot be hoisted: its size has no bound over '{}'",
                                           name_bound_by(statement)));
            extent = *most;
        }
        return allocate;
    }

    static std::string_view name_bound_by(Stmt statement) {
        if (const auto loop = statement.as<Loop>()) return loop->variable.name();
        return statement.as<Let>().value().variable.name();
    }

    Editor& editor_;
    int64_t stack_used_ = 0;
};

}  // namespace

Stmt hoist_storage(Editor& editor, Stmt body) {
    Hoister hoister(editor);
    return editor.bottom_up<Allocate>(hoister.lift_to_root(body), [&](Allocate each) {
        return hoister.choose_memory(std::move(each));
    });
}

}  // namespace pleat::ir
