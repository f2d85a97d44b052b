//! The control-flow graph: order, predecessors and dominators.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use crate::{Block, Function, Operation, Value};

/// The nodes that `0` reaches, each before its successors unless a loop leads back to it.
/// A node's first successor comes straight after it where that is possible.
pub fn reverse_postorder<I: DoubleEndedIterator<Item = usize>>(
    nodes: usize,
    successors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; nodes], Vec::with_capacity(nodes));
    let mut path = vec![(0, successors(0))];
    seen[0] = true;
    while let Some((node, rest)) = path.last_mut() {
        match rest.rfind(|&next| !seen[next]) {
            Some(next) => {
                seen[next] = true;
                path.push((next, successors(next)));
            }
            None => {
                order.push(*node);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Covers the reachable blocks only.
pub struct Cfg {
    pub order: Vec<Block>,
    rank: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
}

impl Cfg {
    pub fn new<O>(function: &Function<O>) -> Cfg {
        let successors = |block: usize| function.blocks[block].successors.iter().map(|next| next.index());
        let order: Vec<_> = reverse_postorder(function.blocks.len(), successors)
            .into_iter()
            .map(|block| Block(block as u32))
            .collect();
        let mut rank = vec![u32::MAX; function.blocks.len()];
        let mut predecessors = vec![SmallVec::new(); function.blocks.len()];
        for (&block, place) in order.iter().zip(0..) {
            rank[block.index()] = place;
            for next in &function[block].successors {
                let known: &mut SmallVec<_> = &mut predecessors[next.index()];
                if known.last() != Some(&block) {
                    known.push(block);
                }
            }
        }
        Cfg { order, rank, predecessors }
    }

    /// The block's index in `order`.
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block.index()] as usize
    }

    /// In order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.rank(last) >= self.rank(block))
    }

    /// The blocks of the loop that starts at `header`, in order.
    pub fn loop_body(&self, header: Block) -> Vec<Block> {
        let mut body = BTreeSet::from([self.rank(header)]);
        let mut pending = self.predecessors(header).to_vec();
        while let Some(block) = pending.pop() {
            if self.rank(block) > self.rank(header) && body.insert(self.rank(block)) {
                pending.extend(self.predecessors(block));
            }
        }
        body.into_iter().map(|rank| self.order[rank]).collect()
    }

    /// The outer ones first.
    pub fn loop_headers(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.order.iter().copied().filter(|&block| self.is_loop_header(block))
    }

    /// By block index, how many loops it is in.
    pub fn loop_depths(&self) -> Vec<u32> {
        let mut depths = vec![0; self.rank.len()];
        self.loop_headers()
            .flat_map(|header| self.loop_body(header))
            .for_each(|block| depths[block.index()] += 1);
        depths
    }

    /// Each block parameter with each argument that it gets.
    pub fn passed<O: Operation>(&self, function: &Function<O>) -> Vec<(Value, Value)> {
        let mut passed = Vec::new();
        for &block in &self.order {
            let last = &function[function.terminator(block)];
            if last.op == O::JUMP {
                let params = &function[function[block].successors[0]].params;
                passed.extend(params.iter().copied().zip(last.args.iter().copied()));
            }
        }
        passed
    }

    /// Each block's immediate dominator, by block index. The entry's is itself.
    pub fn dominators(&self) -> Vec<Option<Block>> {
        let mut parents = vec![None; self.rank.len()];
        parents[0] = Some(Block::ENTRY);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let common = |mut left: Block, mut right: Block| {
                    while left != right {
                        let later = if self.rank(left) > self.rank(right) { &mut left } else { &mut right };
                        *later = parents[later.index()].unwrap_or(Block::ENTRY);
                    }
                    left
                };
                let parent = self
                    .predecessors(block)
                    .iter()
                    .copied()
                    .filter(|from| parents[from.index()].is_some())
                    .reduce(common);
                changed |= std::mem::replace(&mut parents[block.index()], parent) != parent;
            }
        }
        parents
    }
}
