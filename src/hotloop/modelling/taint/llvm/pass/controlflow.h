// Labels from branches and loops: to the values that they choose, to the stores that they skip, and to the tree.
#pragma once
#include "frame.h"
#include "updates.h"

namespace hotloop {

// The constructor reads the function before any code is added to it.
class ControlFlow {
public:
    ControlFlow(Function &function, Control &control, LoopInfo &loops, DominatorTree &dominators)
        : loops(loops), dominators(dominators) {
        for (BasicBlock &block : function) {
            starts[&block] = &*block.getFirstInsertionPt();
            for (PHINode &phi : block.phis())
                merges[&block].push_back({&phi, control.choosersOf(phi), carriersOf(phi), {}});
        }
        for (const Branch &branch : control.branches) {
            branches[branch.block] = &branch;
            if (branch.ends.empty() && branch.join)
                findSettled(branch);
        }
    }

    // The label of the branches around a store, but for those that label its variable where their sides meet.
    Value *guardOf(StoreInst &store, Frame &frame) const {
        SmallVector<const Branch *> guards;
        copy_if(frame.control.guardsOf(store.getParent()), std::back_inserter(guards),
                [&](const Branch *guard) { return !settled.contains({guard, &store}); });
        return frame.decisions(guards);
    }

    void enter(BasicBlock &block, Frame &frame) {
        Shadow &emit = frame.emit;
        for (Merge &merge : merges[&block]) {
            emit.SetInsertPoint(merge.phi);
            for (unsigned i = 0; !block.getSinglePredecessor() && i < labelsIn(merge.phi->getType()); i++)
                merge.labels.push_back(emit.CreatePHI(emit.labelType, merge.phi->getNumIncomingValues()));
        }
        emit.SetInsertPoint(starts[&block]);
        for (Merge &merge : merges[&block]) {
            Value *deciding = frame.decisions(merge.choosers);
            for (Loop *loop : merge.carriers)
                deciding = emit.join(deciding, frame.decision(loop));
            // The result of an invoke gets its labels only in this block, where no phi can take them.
            Labels labels =
                block.getSinglePredecessor() ? frame.labelsOf(merge.phi->getIncomingValue(0)) : merge.labels;
            for (Value *&label : labels)
                label = emit.join(label, deciding);
            frame.setLabels(merge.phi, labels);
        }
        for (const Target &target : targetsAt[&block])
            emit.add(target.type, emit.at(target.base, target.offset), frame.decision(target.branch));
    }

    void leave(BasicBlock &block, Frame &frame) {
        frame.emit.SetInsertPoint(block.getTerminator());
        if (const Branch *branch = branches.lookup(&block))
            decide(*branch, frame);
        else if (auto *test = dyn_cast<BranchInst>(block.getTerminator()); test && test->isConditional())
            watchErrorExit(*test, frame);
        for (BasicBlock *next : Blocks(succ_begin(&block), succ_end(&block)))
            if (loops.isLoopHeader(next))
                count(*loops.getLoopFor(next), block, frame);
    }

    // Once every value has its labels.
    void connectPhis(Frame &frame) {
        for (auto &[block, group] : merges)
            for (Merge &merge : group)
                for (unsigned i = 0; i < merge.phi->getNumIncomingValues(); i++) {
                    Labels incoming = frame.labelsOf(merge.phi->getIncomingValue(i));
                    for (auto [label, value] : zip(merge.labels, incoming))
                        cast<PHINode>(label)->addIncoming(value, merge.phi->getIncomingBlock(i));
                }
    }

private:
    static constexpr unsigned MOST_SETTLED = 16;

    struct Merge {
        PHINode *phi;
        SmallVector<const Branch *> choosers;
        SmallVector<Loop *, 1> carriers;
        Labels labels;
    };

    struct Target {
        const Branch *branch;
        Value *base;
        int64_t offset;
        Type *type;
        bool operator==(const Target &other) const { return base == other.base && offset == other.offset; }
    };

    LoopInfo &loops;
    DominatorTree &dominators;
    DenseMap<BasicBlock *, Instruction *> starts;
    DenseMap<BasicBlock *, const Branch *> branches;
    DenseMap<BasicBlock *, SmallVector<Merge, 0>> merges;
    DenseMap<BasicBlock *, SmallVector<Target, 1>> targetsAt;
    DenseSet<std::pair<const Branch *, StoreInst *>> settled;

    // The loops that a phi lies just outside of, and whose trips its value depends on.
    SmallVector<Loop *, 1> carriersOf(PHINode &phi) {
        SmallVector<Loop *, 1> found;
        for (BasicBlock *from : phi.blocks())
            for (Loop *loop = loops.getLoopFor(from); loop && !loop->contains(&phi); loop = loop->getParentLoop())
                if (!is_contained(found, loop) && isCarried(phi.getIncomingValueForBlock(from), *loop))
                    found.push_back(loop);
        return found;
    }

    // After `if (a != 43) z = 6`, z depends on a whether or not the store happened, but within the branch it does not.
    // So a variable that can be named where the sides meet gets the label there.
    void findSettled(const Branch &branch) {
        SmallVector<Target> targets;
        for (BasicBlock *block : branch.region)
            for (Instruction &instruction : *block) {
                auto *store = dyn_cast<StoreInst>(&instruction);
                if (!store || !canCount(*store) || store->getValueOperand()->getType()->isPointerTy())
                    continue;
                Target target{&branch, nullptr, 0, store->getValueOperand()->getType()};
                target.base = GetPointerBaseWithConstantOffset(store->getPointerOperand(), target.offset,
                                                               store->getModule()->getDataLayout());
                if (!isUsedOnlyIn(target.base, branch.region) && !is_contained(targets, target)) {
                    if (targets.size() == MOST_SETTLED || !dominators.dominates(target.base, starts[branch.join]))
                        continue;
                    targets.push_back(target);
                }
                settled.insert({&branch, store});
            }
        append_range(targetsAt[branch.join], targets);
    }

    static bool isUsedOnlyIn(Value *variable, const Blocks &region) {
        return isa<AllocaInst>(variable) && all_of(variable->users(), [&](User *user) {
                   return region.contains(cast<Instruction>(user)->getParent());
               });
    }

    void decide(const Branch &branch, Frame &frame) {
        Shadow &emit = frame.emit;
        Value *label = frame.labelOf(branch.condition);
        if (branch.ends.empty())
            label = emit.withoutOwnRank(label);
        frame.setDecision(&branch, label);
        if (uint32_t site = frame.sites.of(&branch); site && label != emit.none)
            emit.note(frame.node(site), emit.word(label));
        for (Loop *loop : branch.ends) {
            if (frame.sites.isConstant(loop))
                continue;
            SmallVector<const Branch *> within;
            copy_if(frame.control.guardsOf(branch.block), std::back_inserter(within),
                    [&](const Branch *guard) { return loop->contains(guard->block); });
            Value *all = emit.join({frame.decision(loop), label, frame.decisions(within)});
            frame.setDecision(loop, all);
            emit.note(frame.node(frame.sites.of(loop)), emit.word(all));
        }
    }

    // A run that does take such a way out, as at `if (step == last) exit(0)`, ends the loops around it there.
    static void watchErrorExit(BranchInst &test, Frame &frame) {
        Shadow &emit = frame.emit;
        Value *label = frame.labelOf(test.getCondition());
        auto along = [&](unsigned way) {
            return frame.control.goesOn(test.getParent(), test.getSuccessor(way)) ? emit.none : label;
        };
        if (along(0) != along(1))
            emit.cutShort(frame.nodeAround(test), emit.word(emit.CreateSelect(test.getCondition(), along(0), along(1))));
    }

    void count(Loop &loop, BasicBlock &from, Frame &frame) {
        if (frame.sites.isConstant(&loop))
            return;
        bool repeats = loop.contains(&from);
        if (!repeats)
            frame.setDecision(&loop, frame.emit.none);
        Value *node = frame.node(frame.sites.of(&loop));
        frame.emit.increment(frame.emit.at(node, repeats ? offsetof(Node, trips) : offsetof(Node, entries)));
    }
};
} // namespace hotloop
