#include "core/term/term.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <deque>
#include <memory_resource>
#include <string>
#include <utility>

#include "core/support/budget.h"

namespace pleat {
namespace {

constexpr size_t saturated = 65535;
constexpr size_t expected_terms = 2500;

uint64_t mix(uint64_t seed, uint64_t value) {
    const uint64_t product = (seed ^ value) * 0x9e3779b97f4a7c15;
    return product ^ (product >> 32);
}

// Finds the node that equals one about to be made. In a large context a hash table misses the cache
// on every search, so the first node that a term is the newest operand of is kept by that term's
// id, near the nodes that were made with it. Only the others go into the table.
class TermIndex {
public:
    size_t size() const { return first_users_.size(); }

    // The place that holds the term, or else the empty one where it belongs.
    template <typename Matches>
    Term& place(uint64_t hash, Terms operands, Matches matches) {
        if (!operands.empty()) {
            Term& first = first_users_[std::ranges::max(operands, {}, &Term::id).id()];
            if (!first || (first.hash() == hash && matches(first))) return first;
        }
        if (2 * filled_ >= slots_.size()) grow();
        Slot& found = slot(hash, matches);
        filled_ += found.term ? 0 : 1;
        found.hash = hash;
        return found.term;
    }

    void fill(Term& empty, Term term) {
        empty = term;
        first_users_.emplace_back();
    }

private:
    struct Slot {
        uint64_t hash = 0;
        Term term;
    };

    // Open addressing, so that one search both misses and finds the slot to fill.
    template <typename Matches>
    Slot& slot(uint64_t hash, Matches matches) {
        size_t at = hash & (slots_.size() - 1);
        while (slots_[at].term && !(slots_[at].hash == hash && matches(slots_[at].term)))
            at = (at + 1) & (slots_.size() - 1);
        return slots_[at];
    }

    void grow() {
        for (const Slot each : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
            if (each.term) slot(each.hash, [](Term) { return false; }) = each;
        }
    }

    std::vector<Term> first_users_;  // By id.
    std::vector<Slot> slots_{2048};
    size_t filled_ = 0;
};

struct Name {
    std::string text;
    uint64_t hash;
    uint64_t prefix;  // The first four bytes, most significant first.
    int fresh_suffix = 0;
    Term variable{};  // The one last asked for by this name.
};

}  // namespace

struct Context::Tables {
    std::pmr::monotonic_buffer_resource arena{expected_terms * (sizeof(Node) + 2 * sizeof(Term))};
    TermIndex terms;
    std::deque<Name> names;
    boost::unordered_flat_map<std::string_view, Symbol> symbols;
    std::vector<std::vector<Elem>> tuples;
    boost::unordered_flat_map<Symbol, std::vector<Definition>> definitions;
    boost::unordered_flat_map<Symbol, std::function<Term(Term)>> higher_order;
    std::array<Term, 512> recent_constants;  // Constants are most of what is made.
    Budget budget;
};

Context::Context() : tables_(std::make_unique<Tables>()) {}
Context::~Context() = default;

Term Context::make(Op op, Type type, Terms operands, int64_t payload) {
    tables_->budget.spend();
    uint64_t hash = (uint64_t{std::bit_cast<uint32_t>(type)} << 8 | static_cast<uint64_t>(op))
                    << 24;
    const bool is_named = info(op).has(trait::Named);
    if (payload != 0 || operands.empty() || is_named)
        hash = mix(hash, is_named ? tables_->names[payload].hash : payload);
    for (const Term operand : operands) hash = mix(hash, operand.hash());
    if (op == Op::Var) hash = tables_->names[payload].prefix << 32 | (hash & UINT32_MAX);
    Term& found = tables_->terms.place(hash, operands, [&](Term term) {
        return op == term.op() && type == term.type() && payload == term.payload() &&
               operands.size() == term.arity() &&
               std::mismatch(operands.begin(), operands.end(), term.operands().begin()).first ==
                   operands.end();
    });
    if (found) return found;

    void* memory = tables_->arena.allocate(sizeof(Node) + operands.size_bytes(), alignof(Node));
    auto* node = new (memory) Node{.context = this,
                                   .hash = hash,
                                   .variables = op == Op::Var ? uint64_t{1} << (payload % 64) : 0,
                                   .ops = bit(op),
                                   .payload = payload,
                                   .id = static_cast<uint32_t>(tables_->terms.size()),
                                   .arity = static_cast<uint32_t>(operands.size()),
                                   .type = type,
                                   .height = 0,
                                   .size = 1,
                                   .op = op,
                                   .uses = 0};
    auto* slot = reinterpret_cast<Term*>(node + 1);
    size_t height = 0;
    size_t size = 1;
    for (const Term operand : operands) {
        new (slot++) Term(operand);
        const Node& child = *operand.node_;
        node->variables |= child.variables;
        node->ops |= child.ops;
        height = std::max<size_t>(height, child.height + 1);
        size += child.size;
        child.uses = child.uses == 0 ? 1 : 2;
    }
    node->height = std::min(height, saturated);
    node->size = std::min(size, saturated);
    tables_->terms.fill(found, Term(node));
    return Term(node);
}

Term Context::constant(Scalar value, int lanes) {
    const Type type(value.elem, lanes);
    Term& recent = tables_->recent_constants[(static_cast<uint64_t>(value.bits) +
                                              131 * static_cast<uint64_t>(value.elem)) %
                                             tables_->recent_constants.size()];
    if (!recent || recent.payload() != value.bits || recent.type() != type)
        recent = make(Op::Const, type, Terms(), value.bits);
    return recent;
}

Term Context::variable(Symbol name, Type type) {
    Term& recent = tables_->names[static_cast<size_t>(name)].variable;
    if (!recent || recent.type() != type)
        recent = make(Op::Var, type, Terms(), static_cast<int64_t>(name));
    return recent;
}

Term Context::fresh(std::string_view hint, Type type) {
    std::string name(hint);
    while (tables_->symbols.contains(name)) {
        int& suffix = tables_->names[static_cast<size_t>(intern(hint))].fresh_suffix;
        name = std::string(hint) + "_" + std::to_string(++suffix);
    }
    return variable(name, type);
}

Symbol Context::intern(std::string_view text) {
    const auto found = tables_->symbols.find(text);
    if (found != tables_->symbols.end()) return found->second;
    const auto symbol = static_cast<Symbol>(tables_->names.size());
    uint64_t prefix = 0;
    for (size_t i = 0; i < 4; i++)
        prefix = prefix << 8 | (i < text.size() ? static_cast<unsigned char>(text[i]) : 0);
    tables_->names.push_back({std::string(text), boost::hash<std::string_view>()(text), prefix});
    tables_->symbols.emplace(tables_->names.back().text, symbol);
    return symbol;
}

std::string_view Context::text(Symbol symbol) const {
    return tables_->names[static_cast<size_t>(symbol)].text;
}

Type Context::tuple_type(const std::vector<Elem>& parts) {
    auto& tuples = tables_->tuples;
    const auto number = std::find(tuples.begin(), tuples.end(), parts) - tuples.begin();
    if (number == std::ssize(tuples)) tuples.push_back(parts);
    return {Elem::Tuple, static_cast<int>(number)};
}

std::vector<Elem> Context::parts(Type type) const {
    return type.elem == Elem::Tuple ? tables_->tuples[type.lanes] : std::vector{type.elem};
}

void Context::define(Symbol name, Definition definition) {
    tables_->definitions[name].push_back(std::move(definition));
}

std::span<const Definition> Context::definitions(Symbol name) const {
    const auto found = tables_->definitions.find(name);
    if (found == tables_->definitions.end()) return {};
    return found->second;
}

void Context::define_higher_order(Symbol name, std::function<Term(Term)> expand) {
    tables_->higher_order[name] = std::move(expand);
}

const std::function<Term(Term)>* Context::higher_order(Symbol name) const {
    const auto found = tables_->higher_order.find(name);
    return found == tables_->higher_order.end() ? nullptr : &found->second;
}

size_t Context::term_count() const {
    return tables_->terms.size();
}

Budget& Context::budget() {
    return tables_->budget;
}

}  // namespace pleat
