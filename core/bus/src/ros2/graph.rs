//! The keys of `rmw_zenoh`: those that carry data, and those of the tokens by which nodes discover each other.

use super::{Distribution, Name, Settings, type_hash};

/// The depth of a queue that a node is taken to have.
const HISTORY_DEPTH: u32 = 10;
/// `std_srvs/srv/Trigger` is the only service, and its hash is the same in each release that has hashes.
pub(super) const TRIGGER: &str = "std_srvs/srv/Trigger";
const TRIGGER_HASH: &str = "RIHS01_eeff2cd6fa5ad9d27cdf4dec64818317839b62f212a91e6b5304b634b2062c5f";

/// What a node does with a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Publisher,
    /// Its last message is kept for late subscribers, which ROS calls transient local durability.
    LatchedPublisher,
    Subscriber,
    Server,
}

/// A node's place in the graph.
#[derive(Clone, Debug)]
pub(super) struct NodeKeys {
    domain: u8,
    distribution: Distribution,
    /// The last parts of its token: its enclave, its namespace and its name.
    path: String,
}

/// A publisher's, a subscriber's or a server's place in the graph.
#[derive(Clone)]
pub(super) struct EntityKeys {
    /// The key of its data.
    pub(super) data: String,
    /// The same, for any hash of the type. Humble has none, so a subscriber that uses this hears every release.
    pub(super) data_with_any_hash: String,
    domain: u8,
    /// All of its token that follows the session.
    tail: String,
}

impl NodeKeys {
    pub(super) fn new(settings: &Settings, node_name: &str) -> Self {
        let path = format!("%/{}/{node_name}", mangle(&settings.namespace));
        Self { domain: settings.domain, distribution: settings.distribution, path }
    }

    /// A session has one node, whose id is 0.
    pub(super) fn token(&self, session: impl std::fmt::Display) -> String {
        format!("@ros2_lv/{}/{session}/0/0/NN/{}", self.domain, self.path)
    }

    /// `id` must be above 0, and differ from that of the node's other entities.
    pub(super) fn entity(&self, id: u32, role: Role, name: &Name, type_name: &str) -> EntityKeys {
        let dds_type = dds_type(type_name);
        let hash = match self.distribution {
            Distribution::Humble => "TypeHashNotSupported".into(),
            Distribution::Jazzy if type_name == TRIGGER => TRIGGER_HASH.into(),
            Distribution::Jazzy => type_hash::of(type_name),
        };
        // The reliability, the durability, and the history with its depth. What is left out is ROS's default.
        let (kind, qos) = match role {
            Role::Publisher => ("MP", format!("::,{HISTORY_DEPTH}")),
            Role::LatchedPublisher => ("MP", ":1:,1".into()),
            // A subscriber that asks only for best effort suits every publisher.
            Role::Subscriber => ("MS", "2::,1".into()),
            Role::Server => ("SS", format!("::,{HISTORY_DEPTH}")),
        };
        let domain = self.domain;
        EntityKeys {
            data: format!("{domain}{name}/{dds_type}/{hash}"),
            data_with_any_hash: format!("{domain}{name}/{dds_type}/*"),
            domain,
            tail: format!("0/{id}/{kind}/{}/{}/{dds_type}/{hash}/{qos}:,:,:,,", self.path, mangle(name)),
        }
    }
}

impl EntityKeys {
    pub(super) fn token(&self, session: impl std::fmt::Display) -> String {
        format!("@ros2_lv/{}/{session}/{}", self.domain, self.tail)
    }

    /// Where a late subscriber asks for a latched message, and how it learns of a late publisher.
    pub(super) fn cache(&self, session: impl std::fmt::Display) -> String {
        format!("{}/@adv/pub/{session}/uhlc/_", self.data)
    }
}

/// A name as one part of a key.
fn mangle(name: &Name) -> String {
    name.as_str().replace('/', "%")
}

/// `std_msgs/msg/String` becomes `std_msgs::msg::dds_::String_`.
fn dds_type(type_name: &str) -> String {
    let (package, name) = type_name.rsplit_once('/').unwrap_or_default();
    format!("{}::dds_::{name}_", package.replace('/', "::"))
}
