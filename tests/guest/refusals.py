"""Commands that fail, each with the call, the function and the statement that refuse it.

They are model-labelled, from the source of Linux 6.12 and 7.3. A statement is given by its text and
not its line, which every stable release moves. In it, ... stands for a little more text.
"""

import re
from typing import NamedTuple


class Refusal(NamedTuple):
    command: str
    call: str
    error: str
    functions: str
    statement: str

    def holds_line(self, source, origin):
        """Is the line that `why` gave one of the statement's?"""
        if not origin["file"] or not (source / origin["file"]).exists():
            return False
        text = (source / origin["file"]).read_text()
        words = (".{0,900}?" if w == "..." else re.escape(w) for w in self.statement.split())
        return origin["function"] in self.functions.split() and any(
            text.count("\n", 0, found.start()) < origin["line"]
            and origin["line"] <= text.count("\n", 0, found.end()) + 1
            for found in re.finditer(r"\s*".join(words), text, re.DOTALL)
        )


def table(text):
    rows = (row.strip().split("\n", 1) for row in text.strip().split("\n\n"))
    return [Refusal(*map(str.strip, head.split("|")), body) for head, body in rows]


REFUSALS = table(
    """
mount -t tmpfs -o size=banana x /mnt | mount | EINVAL | shmem_parse_one
    if (*rest) goto bad_value;

mount -t banana x /mnt | mount | ENODEV | do_new_mount
    if (!type) return -ENODEV;

refused umount | umount2 | EINVAL | can_umount
    if (!path_mounted(path)) return -EINVAL;

refused mmap-empty | mmap | EINVAL | do_mmap
    if (!len) return -EINVAL;

refused mmap-no-type | mmap | EINVAL | do_mmap
    } else { switch (flags & MAP_TYPE) {

refused mmap-read-only | mmap | EACCES | do_mmap
    if (!(file->f_mode & FMODE_WRITE)) return -EACCES;

refused open-folder | openat | EISDIR | may_open
    if (acc_mode & MAY_WRITE) return -EISDIR;

refused open-exclusive | openat | EEXIST | do_open
    if ((open_flag & O_EXCL) && !(file->f_mode & FMODE_CREATED)) return -EEXIST;

refused open-link | openat | ELOOP | may_open
    switch (inode->i_mode & S_IFMT) { case S_IFLNK: return -ELOOP;

refused open-tmpfile | openat | EINVAL | build_open_flags
    if (!(acc_mode & MAY_WRITE)) return -EINVAL;

refused option-short | setsockopt | EINVAL | sk_setsockopt
    if (optlen < sizeof(int)) return -EINVAL;

refused option-mss | setsockopt | EINVAL | tcp_sock_set_maxseg
    if (val && (val < TCP_MIN_MSS || val > MAX_TCP_WINDOW)) return -EINVAL;

refused option-congestion | setsockopt | ENOENT | tcp_set_congestion_control
    if (!ca) err = -ENOENT;

refused bind-foreign | bind | EADDRNOTAVAIL | __inet_bind
    if (!inet_addr_valid_or_nonlocal( ... goto out;

refused bind-short | bind | EINVAL | inet_bind_sk inet_bind
    if (addr_len < sizeof(struct sockaddr_in)) return -EINVAL;

refused bind-twice | bind | EINVAL | __inet_bind
    if (sk->sk_state != TCP_CLOSE || inet->inet_num) goto out_release_sock;

refused connect-family | connect | EAFNOSUPPORT | tcp_v4_connect
    if (usin->sin_family != AF_INET) return -EAFNOSUPPORT;

refused connect-file | connect | ECONNREFUSED | unix_find_bsd
    if (!S_ISSOCK(inode->i_mode)) goto path_put;

refused ioctl-device | ioctl | ENODEV | dev_ifsioc_locked
    if (!dev) return -ENODEV;

ip link add x type nosuch | sendmsg | EOPNOTSUPP | __rtnl_newlink
    if (!ops) { ... return -EOPNOTSUPP;

ip address add 127.0.0.1/8 dev lo | sendmsg | EEXIST | inet_rtm_newaddr
    if (nlh->nlmsg_flags & NLM_F_EXCL || ... -EEXIST;

refused cgroup-controller | write | EINVAL | cgroup_subtree_control_write
    if (ssid == CGROUP_SUBSYS_COUNT) return -EINVAL;

refused cgroup-depth | write | ERANGE | cgroup_max_depth_write
    if (depth < 0) return -ERANGE;

refused unshare | unshare | EINVAL | check_unshare_flags
    if (unshare_flags & ~( ... return -EINVAL;

refused setns | setns | EINVAL | __do_sys_setns
    } else if (!IS_ERR(pidfd_pid( ... } else { err = -EINVAL;

refused xattr-name | setxattr | EOPNOTSUPP | xattr_resolve_name
    for_each_xattr_handler(handlers, handler) { ... return ERR_PTR(-EOPNOTSUPP);

refused xattr-flags | setxattr | EINVAL | setxattr_copy
    if (ctx->flags & ~(XATTR_CREATE|XATTR_REPLACE)) return -EINVAL;

refused bpf-key | bpf | EINVAL | array_map_alloc_check
    if (attr->max_entries == 0 || attr->key_size != 4 ... return -EINVAL;
"""
)

LATER_REFUSALS = table(
    """
refused rmdir-mount | rmdir | EBUSY | vfs_rmdir
    if (is_local_mountpoint(dentry) || ... goto out;

refused link-across | link | EXDEV | do_linkat filename_linkat
    if (old_path.mnt != new_path.mnt) goto

refused mprotect-odd | mprotect | EINVAL | do_mprotect_pkey
    if (start & ~PAGE_MASK) return -EINVAL;

refused epoll-file | epoll_ctl | EPERM | do_epoll_ctl do_epoll_ctl_file
    if (!file_can_poll( ... return -EPERM;

refused pread-before | pread64 | EINVAL | ksys_pread64
    if (pos < 0) return -EINVAL;

refused limit-soft | prlimit64 | EINVAL | do_prlimit
    if (new_rlim->rlim_cur > new_rlim->rlim_max) return -EINVAL;

refused socket-family | socket | EAFNOSUPPORT | __sock_create
    if (family < 0 || family >= NPROTO) return -EAFNOSUPPORT;

refused truncate-read-only | ftruncate | EINVAL | do_ftruncate
    if (!S_ISREG(inode->i_mode) || !(file->f_mode & FMODE_WRITE)) return -EINVAL;

refused dup-itself | dup3 | EINVAL | ksys_dup3
    if (unlikely(oldfd == newfd)) return -EINVAL;

refused priority | sched_setscheduler | EINVAL | __sched_setscheduler
    if (attr->sched_priority > MAX_RT_PRIO-1) return -EINVAL;
"""
)
