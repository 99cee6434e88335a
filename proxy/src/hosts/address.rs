//! Which addresses are public, after the IANA special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use ipnet::IpNet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AddressClass {
    Public,
    /// It is reached only through a host that the operator listed in `GRAFT_PRIVATE_HOSTS`.
    Private,
    /// It is never reached: it is link-local, a cloud's metadata service, multicast or unspecified.
    Forbidden,
}

pub(super) fn classify(address: IpAddr) -> AddressClass {
    let address = match address.to_canonical() {
        IpAddr::V6(v6) => tunnelled(v6).map_or(IpAddr::V6(v6), IpAddr::V4),
        v4 => v4,
    };
    let within = |nets: &[IpNet]| nets.iter().any(|net| net.contains(&address));
    let outside_global_unicast = matches!(address, IpAddr::V6(v6) if v6.segments()[0] >> 13 != 1);
    if within(&FORBIDDEN) {
        AddressClass::Forbidden
    } else if within(&PRIVATE) || outside_global_unicast {
        AddressClass::Private
    } else {
        AddressClass::Public
    }
}

/// The IPv4 address that a NAT64 or 6to4 address leads to.
fn tunnelled(address: Ipv6Addr) -> Option<Ipv4Addr> {
    match address.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
        }
        _ => None,
    }
}

fn nets(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|net| net.parse().expect("the tables below are well-formed")).collect()
}

static FORBIDDEN: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    nets(
        "0.0.0.0/8 169.254.0.0/16 224.0.0.0/4 255.255.255.255/32 100.100.100.200/32 168.63.129.16/32 192.0.0.192/32
         ::/128 fe80::/10 ff00::/8 fd00:ec2::/32 fd20:ce::254/128",
    )
});

static PRIVATE: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    nets(
        "10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16
         198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 3fff::/20",
    )
});
