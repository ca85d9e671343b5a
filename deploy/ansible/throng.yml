# Installs Throng and its token on Debian hosts, and starts the cluster:
#   make deb && ansible-playbook -i deploy/ansible/inventory.ini deploy/ansible/throng.yml
- name: Install and start a Throng cluster
  hosts: throng_master:throng_workers
  become: true
  gather_facts: false
  vars:
    package: "{{ throng_package | default(query('fileglob', playbook_dir + '/../../build/throng_*.deb') | first) }}"
    # Your own token, so that `throng ctl` on this machine drives the cluster.
    token: "{{ throng_token | default('', true) or lookup('pipe', 'PATH=$PATH:../../build throng token') }}"
    master: "{{ throng_master_address | default(groups.throng_master[0]) }}"
    services: "{{ ['master'] * ('throng_master' in group_names) + ['worker'] * ('throng_workers' in group_names) }}"

  tasks:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ package }}"
        dest: /var/cache/throng.deb
        mode: "0644"
      register: copied

    - name: Refresh the package lists
      ansible.builtin.apt:
        update_cache: true
        cache_valid_time: 3600

    # A new build may carry the same version, so the file decides and not the number.
    - name: Install the package
      ansible.builtin.command:
        cmd: apt-get install --yes {{ '--reinstall' if copied is changed else '' }} /var/cache/throng.deb
      environment:
        DEBIAN_FRONTEND: noninteractive
        LC_ALL: C
      register: installation
      changed_when: "'Setting up throng' in installation.stdout"
      notify: Restart Throng

    - name: Make the configuration directory
      ansible.builtin.file:
        path: /etc/throng
        state: directory
        mode: "0755"

    - name: Install the token
      ansible.builtin.copy:
        content: "{{ token }}\n"
        dest: /etc/throng/token
        mode: "0600"
      no_log: true
      notify: Restart Throng

    - name: Tell the workers where the master is
      ansible.builtin.copy:
        content: |
          THRONG_MASTER={{ master }}
          THRONG_PROCESSES={{ throng_processes | default('auto') }}
        dest: /etc/throng/worker.env
        mode: "0644"
      when: "'worker' in services"
      notify: Restart Throng

    - name: Apply the changes
      ansible.builtin.meta: flush_handlers

    - name: Start the services
      ansible.builtin.systemd:
        name: throng-{{ item }}
        enabled: true
        state: started
      loop: "{{ services }}"

    - name: Wait for the workers to join
      ansible.builtin.command:
        cmd: throng ctl wait --token-file /etc/throng/token --max-wait 1m --workers {{ groups.throng_workers | length }}
      changed_when: false
      when: "'master' in services"

  handlers:
    - name: Restart Throng
      ansible.builtin.systemd:
        name: throng-{{ item }}
        daemon_reload: true
        state: restarted
      loop: "{{ services }}"
